"""`count`, `exclude`, `min_count` in a mix, `reserved`, and the report's suspicious tokens."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
import tokenizers
from transformers import AutoTokenizer

import vocabsmith
from helpers.corpus_files import as_jsonl
from helpers.editing import applied, oracle
from helpers.families import prose, small_tokenizer
from helpers.jobs import last_built, planned
from helpers.training import SETUPS, made_up_text, trained
from vocabsmith.checks.suspicious import PATTERNS
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

TEXTS = made_up_text(3, 120)
EVERY_SETUP = pytest.mark.parametrize(
    "setup", [*SETUPS.values(), {"superwords": 0.3}], ids=[*SETUPS, "superwords"]
)


def learnt(outcome):
    tokenizer = outcome.tokenizer
    tokens = (token for token, why in outcome.reasons.items() if why.startswith("learnt"))
    return [tokenizer.readable(tokenizer.unmarked(token)) for token in tokens]


@EVERY_SETUP
def test_train_learns_no_excluded_token_and_fills_its_size_with_others(setup):
    plain = trained(prose()[:40], size=900, **setup)
    outcome = trained(prose()[:40], size=900, exclude=["th", r"^ ?[A-Z].", r"s$"], **setup)
    matches = re.compile(r"th|^ ?[A-Z].|.s$").search
    assert any(map(matches, learnt(plain))) and not any(map(matches, learnt(outcome)))
    assert len(outcome.tokenizer) == 900


@pytest.mark.parametrize("family", ["byte-level", "llama2", "wordpiece", "unigram", "wordlevel"])
def test_extend_learns_no_excluded_token_but_takes_listed_words(family):
    base, texts = small_tokenizer(family), prose()[100:]
    assert any("es" in text for text in learnt(applied(Extend(add=300), base, texts)))
    outcome = applied(Extend(add=300, exclude="es", words=["zesty"]), base, texts)
    assert len(learnt(outcome)) == 300 and not any("es" in text for text in learnt(outcome))
    assert any(token.endswith("zesty") for token in outcome.tokenizer.tokens)


def test_a_pattern_goes_by_the_text_and_not_by_its_bytes():
    texts = [f"привет мир café {n}" for n in range(9)]
    tokens = learnt(trained(texts, size=400, exclude=[r"\p{Cyrillic}"]))
    assert " café" in tokens and not any(re.search("[а-я]", text) for text in tokens)


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "not a regular expression"), (r"\d*", "found in any text")]
)
def test_a_bad_pattern_is_refused_with_the_config(pattern, message):
    with pytest.raises(VocabsmithError, match=f"exclude.*{message}"):
        validate(Train, {"size": 300, "exclude": [pattern]})


def test_counting_documents_is_training_on_each_documents_distinct_words():
    settings = {"size": 700, "pattern": r" \w+", "min_documents": 1}
    texts = [f" {text} {'qzx ' * 500 * (n == 0)}" for n, text in enumerate(TEXTS)]
    texts = ["".join(re.findall(r" \w+", text)) for text in texts]
    once = ["".join(dict.fromkeys(re.findall(r" \w+", text))) for text in texts]
    by_document = trained(texts, count="documents", **settings).tokenizer
    assert by_document.merges == trained(once, **settings).tokenizer.merges
    assert "Ġqzx" in set(trained(texts, **settings).tokenizer.tokens) - set(by_document.tokens)


@pytest.mark.parametrize("setup", [{}, {"superwords": 0.2}], ids=["words", "superwords"])
def test_min_count_goes_by_occurrences_when_documents_are_counted(setup):
    texts = [*TEXTS, "qzx " * 30, "a qzx " * 30, *(f"{n} jvw" for n in range(20))]
    tokens = learnt(trained(texts, size=9000, count="documents", min_count=50, **setup))
    assert " qzx" in tokens and not any("jv" in text for text in tokens)


def entry_plan(folder, corpora, **entry):
    for name, texts in corpora.items():
        (folder / f"{name}.jsonl").write_text(as_jsonl(texts))
    files = {name: {"files": f"{name}.jsonl", "holdout": 0} for name in corpora}
    mix = {"all": {"mix": dict.fromkeys(corpora, 1)}}
    return planned(files | mix, own={"corpus": "all", **entry})


def report_of(plan):
    folder = last_built(plan, "write_report")
    return json.loads((folder / "report.json").read_bytes()), (folder / "report.html").read_text()


@pytest.mark.parametrize("algorithm", ["bpe", "wordpiece", "wordlevel"])
def test_a_mixs_weights_do_not_help_a_token_past_min_count(tmp_path, monkeypatch, algorithm):
    monkeypatch.chdir(tmp_path)
    corpora = {"large": TEXTS, "small": ["jvw " * 6, "qzx " * 4]}
    steps = [{"train": {"size": 3000, "min_count": 5, "algorithm": algorithm}}]
    plan = entry_plan(tmp_path, corpora, steps=steps)
    tokens = load_tokenizer(last_built(plan, "train") / "tokenizer").tokens
    assert any("jvw" in token for token in tokens) and not any("qz" in token for token in tokens)
    report, page = report_of(plan)
    small = report["metrics"]["mix"]["small"]
    assert small["weight"] == 0.5 and small["size"] < 0.01 and "far from the sizes" in page
    assert report["passed"]


def test_the_report_counts_suspicious_tokens_and_its_settings_remove_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = [f'{n} in 20241231 <div class="a"></div> ======== xx' for n in range(50)]
    corpora, settings = {"prose": prose()[:120], "noise": noise}, {"size": 2500, "split": "gpt2"}
    plan = entry_plan(tmp_path, corpora, steps=[{"train": settings}])
    report, page = report_of(plan)
    counts = {name: one["count"] for name, one in report["metrics"]["suspicious"]["kinds"].items()}
    assert all(counts.values()) and "min_documents: 5" in page and "&lt;/" in page

    folder = last_built(plan, "train") / "tokenizer"
    library = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    texts = {text for some in corpora.values() for text in some}
    cut = library.pre_tokenizer.pre_tokenize_str
    documents = ["\0".join(word for word, _ in cut(text)) for text in texts]
    used = Counter(token for text in texts for token in library.encode(text).tokens)
    tokens = [left + right for left, right in load_tokenizer(folder).merges]
    assert counts["few_documents"] == sum(sum(t in one for one in documents) < 5 for t in tokens)
    assert counts["never_occur"] == sum(token not in used for token in tokens)

    clean = {"train": settings | {"min_documents": 5, "exclude": list(PATTERNS.values())}}
    used = [{"subset": {"min_count": 1, "segmentation": way}} for way in ("shortest", "base")]
    report, _ = report_of(entry_plan(tmp_path, corpora, steps=[clean, *used]))
    assert not any(one["count"] for one in report["metrics"]["suspicious"]["kinds"].values())


@EVERY_SETUP
def test_reserved_tokens_are_special_and_can_be_renamed(setup, tmp_path):
    draft = vocabsmith.train(TEXTS, size=600, reserved=12, **setup)
    draft.save(tmp_path / "before")
    draft.special(rename={"<|reserved_11|>": "<tool>"}).save(tmp_path / "after")
    before, after = (AutoTokenizer.from_pretrained(tmp_path / n) for n in ("before", "after"))
    (spare,) = before.encode("<|reserved_11|>", add_special_tokens=False)
    assert after.encode("<tool>", add_special_tokens=False) == [spare]
    assert (
        len(before) == len(after) == 600 and before.decode([spare], skip_special_tokens=True) == ""
    )


def test_a_base_can_be_trained_anew_with_reserved_tokens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tokenizer(small_tokenizer("byte-level"), Path("base"))
    corpora = {"a": TEXTS, "b": ["It only quotes <|reserved_1|> here.", *prose()[:30]]}
    plan = entry_plan(
        tmp_path, corpora, base="base", steps=[{"train": {"size": 500, "reserved": 2}}]
    )
    result = load_tokenizer(last_built(plan, "train") / "tokenizer")
    assert report_of(plan)[0]["passed"] and len(result) == 500
    assert oracle(result).encode("a<|reserved_1|>").tokens[-2] == "<|reserved_1|>"


def test_a_size_without_room_for_the_reserved_tokens_is_refused_while_planning(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    message = r"least size is 516: 4 special.* \+ 256 reserved tokens \+ 256 byte.*lower reserved"
    with pytest.raises(VocabsmithError, match=message):
        entry_plan(tmp_path, {"a": TEXTS}, steps=[{"train": {"size": 500, "reserved": 256}}])


def test_a_pattern_for_symbols_does_not_bar_the_parts_of_characters():
    tokens = trained(["你好世界 😀😀"] * 9, size=290, exclude=[r"\p{So}"]).tokenizer
    texts = set(map(tokens.readable, tokens.tokens))
    assert "你好世界" in texts and "😀" not in texts
