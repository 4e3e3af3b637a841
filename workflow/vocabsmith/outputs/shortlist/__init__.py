"""`shortlist`: the commonest ids, as a draft vocabulary for speculative decoding."""
