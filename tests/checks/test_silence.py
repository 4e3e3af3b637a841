"""Runs that should not pass, or not in silence; and their harmless neighbours, which should."""

import json
import random
import warnings
from dataclasses import replace
from itertools import chain

import pytest

import vocabsmith
from helpers.corpus_files import as_jsonl, saved
from helpers.editing import bpe, ids_of, reordered, subsetted
from helpers.families import FAMILIES, FOREIGN, prose, small_tokenizer
from helpers.faulty_drafts import draft_of
from helpers.real_tokenizers import real_tokenizer
from helpers.tiny_models import word_tokenizer
from vocabsmith.checks.acceptance import accepting
from vocabsmith.checks.check import ReportPart
from vocabsmith.checks.findings import normalizer_warnings
from vocabsmith.checks.id_origin import id_origin
from vocabsmith.corpus.documents import id_sample
from vocabsmith.tokenizer.files import save_tokenizer

TEXTS = prose()[:20]
KMERS = ["AAC AAC AAC GGT", "GGT ACG GGT GGT"]


def save(draft, folder, **options):
    """The checks by name, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        checks = draft.save(folder / "result", **options)
    said = [str(one.message) for one in caught if one.category is UserWarning]
    return {check.name: check for check in checks}, " ".join(said)


def test_an_inherited_fault_is_named_with_its_fix(tmp_path):
    base = replace(small_tokenizer("byte-level"), decoder=None)
    draft = draft_of(base, tmp_path).reorder(TEXTS)
    with pytest.raises(
        vocabsmith.VocabsmithError, match=r"no decoder.*--fix.*accept: .base_faults"
    ):
        save(draft, tmp_path)
    checks, said = save(draft, tmp_path, checks={"accept": ["base_faults"]})
    assert checks["no_faults"].passed and "It has no decoder" in checks["no_faults"].detail
    assert "The base has a fault" in said


@pytest.fixture
def kmers(tmp_path):
    saved(tmp_path, "kmers/vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nAAC\nACG\nGGT\n")
    saved(tmp_path, "kmers/tokenizer_config.json", json.dumps({"do_lower_case": True}))
    return tmp_path / "kmers"


def test_inspect_warns_of_a_normalizer_that_hides_the_vocabulary(kmers):
    found = {warning.name: str(warning) for warning in vocabsmith.inspect(kmers).warnings}
    assert "turns 'AAC' into 'aac'" in found["normalizer_hides_tokens"]
    assert "do_lower_case" in found["normalizer_hides_tokens"]


def test_no_sound_tokenizer_is_said_to_hide_its_vocabulary():
    for tokenizer in (*map(small_tokenizer, FAMILIES), real_tokenizer("bert")):
        assert not list(normalizer_warnings(tokenizer))


@pytest.mark.parametrize(("step", "settings"), [("subset", {"size": 7}), ("reorder", {})])
def test_an_edit_fitted_to_unknown_text_fails_unless_allowed(kmers, tmp_path, step, settings):
    draft = getattr(vocabsmith.load(kmers), step)(KMERS, **settings)
    with pytest.raises(vocabsmith.VocabsmithError, match=r"known_text: 100.0% .*do_lower_case"):
        save(draft, tmp_path)
    assert "do_lower_case" in save(draft, tmp_path, checks={"max_unknown_rate": 1})[1]


def test_without_a_fitted_step_unknown_text_only_warns(kmers, tmp_path):
    _, said = save(vocabsmith.load(kmers), tmp_path, held_out=KMERS)
    assert "100.0% of the sampled text is unknown" in said and "do_lower_case" in said


def test_loss_that_was_asked_for_only_warns(tmp_path):
    texts = ["up and away we go"]
    draft = vocabsmith.vocab(saved(tmp_path, "list.txt", "up\ndown\n"), split="whitespace")
    checks, said = save(draft.reorder(texts), tmp_path, held_out=texts)
    assert "known_text" not in checks and "list more tokens" in said


@pytest.mark.parametrize("family", ["unigram", "deleting"])
def test_long_unknown_words_count_by_their_characters(tmp_path, family):
    base = small_tokenizer(family) if family == "unigram" else bpe("a b c")
    draft = draft_of(base, tmp_path).subset(["a b c ΑΒΓΔΕΖΗΘΙ"], size=len(base))
    with pytest.raises(vocabsmith.VocabsmithError, match=r"known_text: \d\d\.\d% of the training"):
        save(draft, tmp_path)


@pytest.mark.parametrize("family", ["byte-level", "wordpiece", "unigram"])
def test_a_good_edit_warns_of_nothing(tmp_path, family):
    draft = draft_of(small_tokenizer(family), tmp_path).subset(TEXTS, size=450).reorder(TEXTS)
    checks, said = save(draft, tmp_path, held_out=["the value of a name"])
    assert (said, draft.notes) == ("", []) and all(check.passed for check in checks.values())


def origin(rows, base, folder=None, **earlier):
    for name, tokenizer in earlier.items():
        save_tokenizer(tokenizer, folder / name)
    return id_origin("data", id_sample(rows), base, {name: folder / name for name in earlier})


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "wordlevel"])
def test_whose_ids_they_are(tmp_path, family):
    root = small_tokenizer(family)
    parent = reordered(root, TEXTS).tokenizer
    found = origin(ids_of(root, TEXTS, template=True), parent, tmp_path, root=root)
    assert found.checks[0].passed is False and "holds the ids of root" in found.checks[0].detail
    assert "may hold another tokenizer's" in origin(ids_of(root, TEXTS), parent).checks[0].detail

    rows, draw = ids_of(parent, [*TEXTS[:8], *FOREIGN[:1]], template=True), random.Random(0)
    packed, pad = [*chain(*rows)], parent.ids["<pad>"]
    for legitimate in (
        [[pad] * 300 + row[:40] for row in rows],
        [row[:40] + [0] * 300 for row in rows],
        [packed[start : start + 64] for start in range(0, len(packed), 64)],
        [packed[start : start + 30] for start in draw.sample(range(len(packed)), 100)],
    ):
        assert origin(legitimate, parent, tmp_path, root=root) == ReportPart()


def test_ids_from_before_an_extension_still_mean_their_text(tmp_path):
    extended = small_tokenizer("byte-level")
    root = extended.with_tokens(extended.tokens[:400])
    assert origin(ids_of(root, TEXTS), extended, tmp_path, root=root) == ReportPart()


def test_dropped_ids_are_not_the_bases(tmp_path):
    root = small_tokenizer("byte-level")
    parent = subsetted(root, TEXTS, size=400, ids="keep").tokenizer
    assert origin(ids_of(root, TEXTS), parent, tmp_path, root=root).checks[0].passed is False


def test_ids_of_whole_words_cannot_be_told_apart_so_the_user_is_asked(tmp_path):
    root, parent = word_tokenizer("<unk> a b c"), word_tokenizer("<unk> c a b")
    found = origin([[1, 2, 3] * 5], parent, tmp_path, root=root)
    assert found.checks[0].passed is False
    accepted = accepting(found, ["ids_match_base"])
    assert not accepted.checks and "could as well hold those of root" in accepted.notes[0]


def test_python_saves_nothing_from_another_tokenizers_ids_unless_told_to(tmp_path):
    rows = ids_of(small_tokenizer("byte-level"), TEXTS)
    path = saved(tmp_path, "ids.jsonl", as_jsonl([{"input_ids": row} for row in rows]))
    draft = draft_of(reordered(small_tokenizer("byte-level"), TEXTS).tokenizer, tmp_path)
    draft, doubt = draft.reorder(path), "ids.jsonl may hold another tokenizer's ids"
    with pytest.raises(vocabsmith.VocabsmithError, match=doubt):
        save(draft, tmp_path)
    assert doubt in save(draft, tmp_path, checks={"accept": ["ids_match_base"]})[1]
