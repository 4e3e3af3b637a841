"""Word counts to tokens: the learners that `train` and `extend` share."""
