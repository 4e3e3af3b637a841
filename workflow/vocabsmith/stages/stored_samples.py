"""How the store holds sampled text."""

import json

from vocabsmith.cache.entry import Stored
from vocabsmith.corpus.sample import taking_turns


def texts_in(*samples: Stored) -> list[str]:
    return taking_turns(json.loads(sample.path("texts.json").read_bytes()) for sample in samples)
