"""Batches of documents, and the log of how they were read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from typing import Self

import pyarrow as pa

_NAMED_FILES = 3
_SAMPLED_ROWS, _SAMPLED_IDS, _SAMPLED_IDS_PER_ROW = 2000, 25_000, 256
PADDING_RUN = 4
"""So many of one id in a row may be padding, whichever id it is."""


@dataclass
class Documents:
    """One batch: valid UTF-8, no nulls and no empty documents."""

    texts: pa.LargeStringArray
    ids: pa.LargeListArray | None = None
    """For a corpus of `input_ids`: the ids as they stand (int32), of which `texts` is the text."""
    continues: Sequence[bool] = ()
    """For passages: whether each goes on from the one before it."""

    def __len__(self) -> int:
        return len(self.texts)

    def first(self, count: int) -> Self:
        return type(self)(self.texts[:count], self.ids and self.ids[:count], self.continues[:count])

    @classmethod
    def of(cls, texts: Sequence[str], ids: Sequence[Sequence[int]] | None = None) -> Self:
        """Make a batch of texts. Raises UnicodeEncodeError if one holds a lone surrogate."""
        lists = None if ids is None else pa.array(ids, pa.large_list(pa.int32()))
        return cls(pa.array(texts, pa.large_string()), lists)


def id_sample(rows: Iterable[Iterable[int]]) -> list[list[int]]:
    """Take the starts of the first rows, with any padding cut short."""
    sample, room = [], _SAMPLED_IDS
    for row in islice(rows, _SAMPLED_ROWS):
        runs = (islice(run, PADDING_RUN) for _, run in groupby(row))
        sample.append(list(islice(chain.from_iterable(runs), _SAMPLED_IDS_PER_ROW)))
        if (room := room - len(sample[-1])) <= 0:
            break
    return sample


@dataclass
class ReadLog:
    """What the report should say about how a corpus was read."""

    notes: list[str] = field(default_factory=list)
    skipped_rows: int = 0
    id_rows: list[list[int]] = field(default_factory=list)
    """For a corpus of `input_ids`: some of them, to tell whose they are."""
    omitted: dict[str, int] = field(default_factory=dict)
    """By each part in `may_omit`: from how many chats the template left it out."""
    removed: dict[str, int] = field(default_factory=dict)
    """By `where`, `sample` and `dedup`: how many documents each left out."""
    removed_values: dict[str, list[str]] = field(default_factory=dict)
    """By each column of `where`: some of the values that did not match."""
    marked_roles: list[str] = field(default_factory=list)
    """The roles whose turns stand between marks in the text."""
    as_text: bool = False
    """Whether no document has control tokens, whatever it spells. Else only quotes are text."""
    is_undecided: bool = False
    """Whether it is a guess that documents do not mean the control tokens that they spell."""

    def __post_init__(self) -> None:
        self._times: Counter[str] = Counter()
        self._summaries: dict[str, int] = {}

    @classmethod
    def merged(cls, logs: Sequence["ReadLog"]) -> Self:
        """Join the logs of one corpus's shards, without their samples of ids."""
        settings = sorted({name for log in logs for name in log.removed})
        return cls(
            [note for log in logs for note in log.notes],
            sum(log.skipped_rows for log in logs),
            omitted=dict(sum((Counter(log.omitted) for log in logs), Counter[str]())),
            removed={name: sum(log.removed.get(name, 0) for log in logs) for name in settings},
            removed_values={k: v for log in logs for k, v in log.removed_values.items() if v},
            marked_roles=logs[0].marked_roles,
            as_text=logs[0].as_text,
            is_undecided=logs[0].is_undecided,
        )

    @property
    def why_empty(self) -> str:
        """What to tell the user, if no document is left."""
        if self.removed.get("sample"):
            return "`sample` kept none of its documents. Raise it."
        found = (
            f"{name} has {', '.join(values)}"
            for name, values in self.removed_values.items()
            if values
        )
        if listed := "; ".join(found):
            return f"No row matches `where`. Among the rows, {listed}. Change it to match some."
        return "Check its files and its column."

    def note(self, label: str, remark: str) -> None:
        """Say something about a file. After a few files, the same remark is only counted."""
        self._times[remark] += 1
        others = self._times[remark] - _NAMED_FILES
        if others <= 1:
            self._summaries[remark] = len(self.notes)
            self.notes.append(f"{label}: {remark}")
        else:
            self.notes[self._summaries[remark]] = f"{others:,} more files: {remark}"
