"""Each kind of damage to a saved shortlist fails the check that is meant for it."""

import json

import numpy as np
import pytest

from helpers.chats import chat_tokenizer
from vocabsmith.outputs.shortlist.checks import shortlist_checks
from vocabsmith.outputs.shortlist.ranking import Ranking, TargetModel, save_shortlist
from vocabsmith.outputs.shortlist.settings import Shortlist

torch = pytest.importorskip("torch")

TOKENIZER, TARGET = chat_tokenizer(), TargetModel(rows=768, stop_ids=[3])
STOP, TURN_END, SIZE = 3, 701, 100
COUNTS = np.random.default_rng(0).permutation(len(TOKENIZER)) + 1
COUNTS[list(TOKENIZER.special_ids)] = 0
IDS = Ranking(TOKENIZER, COUNTS, TARGET).shortlist(SIZE)
NEXT = int(np.argsort(-COUNTS)[SIZE - 3])


def failures(folder):
    checks = shortlist_checks(folder, Shortlist(size=SIZE), TOKENIZER, COUNTS, TARGET)
    return [f"{check.name}: {check.detail}" for check in checks if not check.passed]


def with_next_in_place_of(token):
    return sorted({*IDS, NEXT} - {token}, key=lambda i: -COUNTS[i])


def test_sound_files_pass_every_check(tmp_path):
    save_shortlist(IDS, TARGET.rows, tmp_path / "list")
    assert not failures(tmp_path / "list")


LISTS = {
    "rarest first": (IDS[::-1], "shortlist_order"),
    "in id order": (sorted(IDS), "shortlist_order"),
    "the commonest left out": (with_next_in_place_of(IDS[0]), "shortlist_order"),
    "one id short": (IDS[: SIZE - 4] + IDS[SIZE - 3 :], "request_met: shortlist.size"),
    "no end of turn": (with_next_in_place_of(TURN_END), "shortlist_turn_ends"),
    "no stop token": (with_next_in_place_of(STOP), "shortlist_turn_ends"),
}


@pytest.mark.parametrize("name", LISTS)
def test_a_wrong_list_fails_one_check(name, tmp_path):
    ids, failure = LISTS[name]
    save_shortlist(ids, TARGET.rows, tmp_path / "list")
    (found,) = failures(tmp_path / "list")
    assert found.startswith(failure)


MAPS = {
    "d2t of ids": ({"d2t": torch.tensor(sorted(IDS))}, "i + d2t"),
    "d2t by count": ({"d2t": torch.tensor(IDS) - torch.arange(SIZE)}, "i + d2t"),
    "t2d of the first ids": ({"t2d": torch.arange(768) < SIZE}, "t2d does not"),
    "t2d without spare rows": ({"t2d": torch.tensor(np.isin(range(702), IDS))}, "t2d has 702"),
}


@pytest.mark.parametrize("name", MAPS)
def test_a_wrong_map_for_eagle_fails(name, tmp_path):
    (changes, fault), folder = MAPS[name], tmp_path / "list"
    save_shortlist(IDS, TARGET.rows, folder)
    torch.save(torch.load(folder / "eagle3.pt") | changes, folder / "eagle3.pt")
    (found,) = failures(folder)
    assert found.startswith(f"shortlist_maps: In shortlist/, {fault}")


def test_a_map_of_positions_for_fr_spec_fails(tmp_path):
    save_shortlist(IDS, TARGET.rows, folder := tmp_path / "list")
    assert json.loads((folder / "ids.json").read_text()) == IDS
    torch.save(list(range(SIZE)), folder / "fr_spec.pt")
    (found,) = failures(folder)
    assert found.startswith("shortlist_maps: In shortlist/, fr_spec.pt")
