"""What a column of labels holds. The same name serves for token ids and for classes."""

from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from vocabsmith.tokenizer.tokenizer import Tokenizer

# Classes are numbered from zero, whereas a few sentences of text have ids all over a vocabulary.
_FEW_CLASSES = 200
_SMALL_SHARE = 0.05


class LabelKind(Enum):
    COPY = auto()
    """The input ids again, or -100."""
    DERIVED = auto()
    """Token ids tied to the inputs' positions in another way: shifted, or behind masks."""
    TARGET = auto()
    """A text of their own."""
    CLASSES = auto()
    UNCLEAR = auto()


def most_classes(base: Tokenizer) -> float:
    """Return the number below which labels are taken for classes, where nothing else tells."""
    return min(_FEW_CLASSES, len(base) * _SMALL_SHARE)


def label_kind(
    labels: NDArray[np.int64], ids: NDArray[np.int64] | None, base: Tokenizer
) -> LabelKind:
    """Tell what labels hold. `ids` are the inputs at the same positions, if they are as long."""
    highest = labels.max(initial=-1)
    low, high = most_classes(base), max(_FEW_CLASSES, len(base) * _SMALL_SHARE)
    # GPT-2's A, B, C and D are 32 to 35: small numbers, but none of them is near zero.
    few = LabelKind.UNCLEAR if highest > 0 and labels[labels >= 0].min() > 2 else LabelKind.CLASSES
    if ids is None:
        ends_a_text = {base.role_id(role) for role in ("eos_token", "sep_token")}
        is_text = highest >= low or (highest > 1 and int(labels[labels >= 0][-1]) in ends_a_text)
        return LabelKind.TARGET if highest != 1 and (is_text or highest < 0) else few
    given = labels >= 0
    if (labels == ids)[given].all():
        return LabelKind.COPY
    is_masked = ids == base.ids.get(base.config.get("mask_token", ""), -1)
    if highest >= low and (given & is_masked).any():
        return LabelKind.DERIVED
    if highest < low:
        return few
    ordinary = given & ~np.isin(labels, list(base.special_ids))
    for shift in (0, -1):
        if ordinary.any() and (labels == np.roll(ids, shift))[ordinary].mean() > 0.7:
            return LabelKind.DERIVED
    return LabelKind.TARGET if highest >= high else LabelKind.UNCLEAR
