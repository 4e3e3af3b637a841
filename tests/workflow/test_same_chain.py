"""The workflow and the Python interface give the same bytes and the same verdicts."""

from dataclasses import replace
from pathlib import Path

import pytest

import vocabsmith
from helpers.corpus_files import as_jsonl
from helpers.editing import ids_of
from helpers.families import prose, small_tokenizer
from helpers.runs import Project
from vocabsmith.tokenizer.files import save_tokenizer

TEXTS, HELD_OUT = prose()[:25], ["мир и солнце", "the value"]
REORDER = {"reorder": {}}
ADOPT = {"adopt": {"tokenizer": "./byte-level"}}
SPECIAL = {"special": {"markers": ["<the>", "the value"], "rename": {"</s>": "<|end|>"}}}
# The held-out text has many letters that the training text lacks.
LIMITS = {"letters": {"max_new_unknown_rate": 0.9}, "ids": {"accept": ["ids_match_base"]}}
ENTRIES = {
    # Only the held-out text has Cyrillic letters.
    "letters": ("wordpiece", "text", [{"subset": {"size": 450}}, REORDER]),
    # The subset has more seams than its base, so its own words would teach other merges.
    "seams": ("llama2", "text", [{"subset": {"size": 420}}, {"extend": {"add": 60}}]),
    "replaced": ("llama2", "text", [{"subset": {"size": 50, "dropped": "replace"}}, REORDER]),
    "ids": ("byte-level", "ids", [REORDER]),
    "trained": (None, "text", [{"train": {"size": 500}}, {"extend": {"words": ["zebra"]}}]),
    "adopted": ("llama2", "text", [ADOPT, SPECIAL, {"subset": {"size": 400}}]),
    "lossy": ("lossy", "lossy", [{"subset": {"size": 450}}]),
}
CORPORA = {
    "text": {"files": "text.jsonl", "holdout": "held_out"},
    "ids": {"files": "ids.jsonl", "holdout": "held_out"},
    "lossy": {"files": "text.jsonl", "holdout": "unspellable"},
    "held_out": {"files": "held_out.jsonl"},
    "unspellable": {"files": "unspellable.jsonl"},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project, wordpiece = Project(tmp_path_factory.mktemp("chain")), small_tokenizer("wordpiece")
    for family in ("wordpiece", "llama2", "byte-level"):
        save_tokenizer(small_tokenizer(family), project.folder / family)
    save_tokenizer(replace(wordpiece, tokens=(*wordpiece.tokens, "жж")), project.folder / "lossy")
    for name, texts in {"text": TEXTS, "held_out": HELD_OUT, "unspellable": ["the жж"]}.items():
        project.write(f"{name}.jsonl", as_jsonl([{"text": text} for text in texts]))
    # These are not the ids that their text would get.
    rows = [
        [i for c in text[:200] for i in ids_of(small_tokenizer("byte-level"), [c])[0]]
        for text in TEXTS[:1]
    ]
    project.write("ids.jsonl", as_jsonl([{"input_ids": row} for row in rows]))
    entries = {
        name: {"base": base and f"./{base}", "corpus": corpus, "steps": steps}
        | {"checks": LIMITS.get(name, {})}
        for name, (base, corpus, steps) in ENTRIES.items()
    }
    project.run({"corpora": CORPORA, "tokenizers": entries}, succeeds=False)
    return project


def in_python(name):
    base, corpus, steps = ENTRIES[name]
    draft = vocabsmith.load(base) if base else vocabsmith
    for step in steps:
        ((kind, settings),) = step.items()
        texts = [] if step in (ADOPT, SPECIAL) else [Path(CORPORA[corpus]["files"])]
        draft = getattr(draft, kind)(*texts, **settings)
    return draft, Path(CORPORA[CORPORA[corpus]["holdout"]]["files"])


@pytest.mark.filterwarnings("ignore:The subset now keeps")
@pytest.mark.parametrize("name", [name for name in ENTRIES if name != "lossy"])
def test_the_same_result(project, name, monkeypatch, tmp_path):
    monkeypatch.chdir(project.folder)
    draft, held_out = in_python(name)
    checks = draft.save(tmp_path / "tokenizer", held_out=held_out, checks=LIMITS.get(name))
    saved = {f"tokenizer/{file.name}": file.read_bytes() for file in tmp_path.glob("tokenizer/*")}
    assert saved.items() < project.outputs(name).items()
    assert draft.id_map == project.table(name, "id_map")["base_id"]
    verdicts = [(check["name"], check["passed"]) for check in project.json(name)["checks"]]
    # Python publishes no tables.
    assert verdicts.pop() == ("frequencies", None if name == "ids" else True)
    if ENTRIES[name][0]:
        assert verdicts.pop() == ("id_map", True)
    assert [(check.name, check.passed) for check in checks] == verdicts


def test_the_same_failure(project, monkeypatch, tmp_path):
    monkeypatch.chdir(project.folder)
    (failed,) = (check for check in project.json("lossy")["checks"] if not check["passed"])
    draft, held_out = in_python("lossy")
    with pytest.raises(vocabsmith.VocabsmithError) as caught:
        draft.save(tmp_path / "tokenizer", held_out=held_out)
    assert str(caught.value).endswith(f"{failed['name']}: {failed['detail']}")


def test_a_draft_says_when_held_out_text_moves_its_ids(project, tmp_path):
    draft = vocabsmith.load(project.folder / "wordpiece").subset(iter(TEXTS), size=450)
    before = draft.id_map
    with pytest.warns(UserWarning, match="read its id_map again"):
        draft.save(tmp_path / "tokenizer", held_out=HELD_OUT, checks=LIMITS["letters"])
    assert draft.id_map != before
