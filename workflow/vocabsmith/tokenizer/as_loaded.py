"""A saved tokenizer as the libraries would load it, faults and all."""

from dataclasses import asdict, dataclass, replace

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.faults import effective_ids
from vocabsmith.tokenizer.files import SavedTokenizer
from vocabsmith.tokenizer.loading import tokenizer_of
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Loaded:
    tokenizer: Tokenizer
    """For its pipeline, settings and spelling. It has no merges, and cannot hold faulty ids."""
    spec: Json
    """tokenizer.json, with the added tokens that only the config names."""
    ids: dict[str, int]


@dataclass(frozen=True)
class MovedToken:
    token: str
    before: int
    after: int


def as_loaded(saved: SavedTokenizer) -> Loaded:
    """Read a saved tokenizer with the ids that the libraries would give it, even if faulty."""
    harmless = dict(saved.spec["model"])
    if "merges" in harmless:
        harmless["merges"] = []
    if harmless.get("unk_id", 0) not in range(len(harmless["vocab"])):
        harmless["unk_id"] = None
    tokenizer = tokenizer_of(replace(saved, spec={**saved.spec, "model": harmless}))
    added = [{"id": 0, **asdict(token)} for token in tokenizer.added]
    spec = {**saved.spec, "added_tokens": added}
    ids = dict(effective_ids(spec))
    for entry in added:
        entry["id"] = ids[entry["content"]]
    return Loaded(tokenizer, spec, ids)
