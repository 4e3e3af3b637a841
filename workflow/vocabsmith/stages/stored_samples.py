"""How the store holds sampled text."""

import json
from itertools import chain, zip_longest

from vocabsmith.cache.entry import Stored


def texts_in(*samples: Stored) -> list[str]:
    """The texts of several corpora take turns, so that any leading stretch has some of each."""
    parts = [json.loads(sample.path("texts.json").read_bytes()) for sample in samples]
    return [text for text in chain.from_iterable(zip_longest(*parts)) if text is not None]
