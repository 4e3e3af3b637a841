"""An embedder is held to each text's nearest neighbours."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.outputs.evaluation.intervals import Estimate
from vocabsmith.outputs.evaluation.tasks.task import EncoderTask, Question, Response

_NEIGHBOURS, _EXCERPTS_PER_NEIGHBOUR = 10, 5


class Embedding(EncoderTask):
    name, excerpts = "embedding", 200

    def pooled(self, states: Any) -> Any:
        others = {"cls": states[0], "lasttoken": states[-1], "max": states.amax(0)}
        return others.get(self._pooling, states.mean(0))

    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        # Of two texts, each is the other's nearest whatever the model does.
        if len(questions) < 3:
            return {}
        count = min(_NEIGHBOURS, max(len(questions) // _EXCERPTS_PER_NEIGHBOUR, 1))
        pairs = zip(_nearest(before, count), _nearest(after, count), strict=True)
        lost = Estimate.of_share([len(old - new) for old, new in pairs], count)
        kept = lost.complement()
        neighbours = {"count": count, "kept": kept.value, "interval": kept.interval}
        return {"neighbours": neighbours, "loss": asdict(lost)}

    @cached_property
    def _pooling(self) -> str:
        """The mode that sentence-transformers pools with."""
        pooling = next((read_json(path) for path in self.source.glob("*_Pooling/config.json")), {})
        flags = {"cls": "cls_token", "lasttoken": "lasttoken", "max": "max_tokens"}
        flagged = (mode for mode, flag in flags.items() if pooling.get(f"pooling_mode_{flag}"))
        return str(pooling.get("pooling_mode") or next(flagged, "mean"))


def _nearest(responses: list[Response], count: int) -> list[set[int]]:
    vectors = np.array([response.vector for response in responses])
    found = []
    for own, vector in enumerate(vectors):
        distances = -(vectors @ vector)
        distances[own] = np.inf
        found.append(set(np.argsort(distances, kind="stable")[:count].tolist()))
    return found
