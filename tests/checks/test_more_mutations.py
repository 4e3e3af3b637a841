"""A second set of bugs, written without a look at the checks. Each must fail a named one."""
# ruff: noqa: E501

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vocabsmith
from helpers.bugs import put_in
from helpers.corpus_files import as_jsonl
from helpers.editing import ids_of, reordered, subsetted
from helpers.families import FAMILIES, FOREIGN, prose, small_tokenizer
from helpers.runs import CHECKOUT, Project
from helpers.tiny_models import edit_json, random_model, save_model
from helpers.training import SETUPS, made_up_text, trained
from vocabsmith.checks.table_checks import id_map_check, mix_check
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.jobs import merge_counts
from vocabsmith.counting.word_files import SUMMARY, WORDS, CountSummary, read_words, write_words
from vocabsmith.jsonfiles import read_record
from vocabsmith.outputs.convert.checks import dataset_check
from vocabsmith.outputs.convert.convert import convert_dataset
from vocabsmith.report.arrow_tables import TokenTable
from vocabsmith.tokenizer.files import save_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TEXTS = [f"{text}</s>" for text in prose()[:20]]
ENDED = vocabsmith.read(TEXTS, control_tokens="tokens")
SHARES = {"prose": 1, "foreign": 3}


def base(folder, family="byte-level", **config):
    tokenizer = small_tokenizer(family)
    save_tokenizer(tokenizer, folder / "base")
    edit_json(folder / "base/tokenizer_config.json", **config)
    return vocabsmith.load(folder / "base")


def model(folder):
    pytest.importorskip("torch")
    tokenizer = small_tokenizer("byte-level")
    save_model(random_model("GPT2LMHeadModel", len(tokenizer)), tokenizer, folder / "base")
    edit_json(folder / "base/generation_config.json", suppress_tokens=[10, 11])
    edit_json(folder / "base/processor_config.json", image_token_id=3)
    return vocabsmith.load(folder / "base")


def listed(folder, name="list.json", content='{"a": 2, "b": 0, "c": 1}', **settings):
    (folder / name).write_text(content)
    return vocabsmith.vocab(folder / name, **settings)


def saving(edit, **options):
    return lambda folder: edit(folder).save(folder / "result", held_out=TEXTS[:4], **options)


def converting(folder):
    before, source = small_tokenizer("byte-level"), folder / "ids.parquet"
    after, rows = subsetted(before, ENDED, size=400).tokenizer, ids_of(before, TEXTS[:5])
    pq.write_table(pa.table({"input_ids": rows, "labels": [[-100] * 20 + r[20:] for r in rows]}), source)  # fmt: skip
    convert_dataset(source, before, after, folder / "result", same_split=False)
    return [dataset_check(source, folder / "result", before, after)]


def mapping(folder):
    before = small_tokenizer("byte-level")
    after = reordered(before, ENDED).tokenizer
    TokenTable(after, before).write([folder / "id_map.arrow"])
    return [id_map_check(folder / "id_map.arrow", before, after)]


def mixing(folder):
    def counted(name, texts):
        write_words(
            table := count_texts(texts, small_tokenizer("wordpiece").front_end), folder / name
        )
        summary = CountSummary("plain", len(texts), 0, False, [])
        return SimpleNamespace(file=lambda _: folder / name, table=lambda: table, summary=summary)

    parts = [counted("prose", TEXTS), counted("foreign", FOREIGN)]
    merge_counts("mix", 2, parts, folder / "mix", shares=list(SHARES.values()))
    summary = read_record(folder / "mix" / SUMMARY, CountSummary)
    return [mix_check(read_words(folder / "mix" / WORDS), summary, SHARES)]


JOBS = {
    "coverage": saving(lambda f: base(f).subset(ENDED, coverage=0.8)),
    "scripts": saving(lambda f: base(f, "unigram").subset(scripts="Cyrillic")),
    "random": saving(lambda f: base(f).subset(size=400, by="random", seed=7)),
    "reorder": saving(lambda f: base(f).reorder(ENDED, pin={"</s>": 5, "<s>": 2})),
    "reorder BERT": saving(lambda f: base(f, "wordpiece", clean_up_tokenization_spaces=True).reorder(ENDED)),
    "train BERT": saving(lambda _: vocabsmith.train(ENDED, algorithm="wordpiece", size=500)),
    "train": saving(lambda _: vocabsmith.train(ENDED, size=900, min_count=100, split="gpt2", split_digits=True)),
    "add": saving(lambda f: base(f).extend(ENDED, add=50)),
    "words": saving(lambda f: base(f).extend(words="pizzeria")),
    "list": saving(listed),
    "extend a model": saving(lambda f: model(f).extend(ENDED, add=50), weights=True),
    "mask a model": saving(lambda f: model(f).subset(ENDED, size=400, ids="keep"), weights=True),
    "reorder a model": saving(lambda f: model(f).reorder(ENDED), weights=True),
    "convert": converting,
    "id map": mapping,
    "mix": mixing,
}  # fmt: skip
# Name: the job, the module, its text and what that becomes, and how the failure begins.
BUGS = {
    "coverage forgets what is protected": ("coverage", "steps.subset.selection", "missing = occurrences - sum(frequencies[ids[t]] for t in self.protected)", "missing = occurrences", "request_met: coverage"),
    "scripts looks at the first letter": ("scripts", "steps.subset.exclusion", "elif not foreign.search(text):", "elif not foreign.match(text):", "request_met: scripts"),
    "the seed is ignored": ("random", "steps.subset.selection", 'f"{seed} {token}".encode()', "token.encode()", "request_met: seed"),
    "pins push each other along": ("reorder", "steps.constraints", "sorted(pins.items(), key=lambda pin: pin[1])", "pins.items()", "request_met: pin"),
    "the second text is in the first segment": ("train BERT", "tokenizer.components", '{"id": name[1:], "type_id": int(segment or 0)}', '{"id": name[1:], "type_id": 0}', "request_met: template"),
    "merges ignore min_count": ("train", "steps.train.learn", "blank, min_count=settings.min_count,", "blank,", "request_met: min_count"),
    "digits stay together": ("train", "steps.train.pipeline", '"individual_digits": True', '"individual_digits": False', "request_met: split_digits"),
    "new merges rank first": ("add", "steps.extend.appending", "(*tokenizer.merges, *merges)", "(*merges, *tokenizer.merges)", "reachable"),
    "words lack their bare form": ("words", "steps.extend.word_forms", "[*spaced, *bare, *unmarked]", "[*spaced, *unmarked]", "words_are_tokens"),
    "stated ids give way to the file's order": ("list", "steps.vocab.entries", "[by_id[token_id] for token_id in range(len(by_id))]", "list(by_id.values())", "request_met: the file's ids"),
    "the default beats the base's setting": ("reorder BERT", "tokenizer.files", '{"clean_up_tokenization_spaces": False, **tokenizer.config}', '{**tokenizer.config, "clean_up_tokenization_spaces": False}', "abilities: clean_up"),
    "the padding keeps its old id": ("reorder", "tokenizer.tokenizer", '"padding": padding,', '"padding": self.padding,', "no_faults"),
    "an added token counts once": ("reorder", "counting.frequencies", "found[tokenizer.ids[token]] += times", "found[tokenizer.ids[token]] += 1", "reproducible"),
    "repeated indices add once": ("reorder BERT", "counting.word_files", 'np.add.at(counts, groups, rows["count"].to_numpy())', 'counts[groups] += rows["count"].to_numpy()', "reproducible"),
    "a mix loses its weights": ("mix", "counting.jobs", "WORDS, weights, enough", "WORDS, None, enough", "mix_shares"),
    "suppressed tokens are set free": ("mask a model", "model.configs", 'sorted({*(generation.get("suppress_tokens") or []), *ids})', "sorted(ids)", "model_ids"),
    "masked labels are filled in": ("convert", "conversion.realigning", "if value is not None and value >= 0 else", "if value is not None else", "dataset_text"),
    "id 0 has no base id": ("id map", "report.arrow_tables", "mask=self.base_ids == NO_ID", "mask=self.base_ids <= 0", "id_map"),
}  # fmt: skip
# The other ways to fail the checks that those bugs led to.
KIN = {
    "scripts drops its own words": ("scripts", "steps.subset.exclusion", "elif not foreign.search(text):", "elif len(text) < 3 and not foreign.search(text):", "request_met: scripts"),
    "a pair has no last separator": ("train BERT", "tokenizer.components", "map(item, text.split())", "map(item, text.split()[:4])", "request_met: template"),
    "an unfamiliar setting is lost": ("reorder BERT", "tokenizer.roles", "if not NOT_CARRIED.fullmatch(key)", "if key in CLASS_SETTINGS or key.endswith('_token')", "abilities: clean_up"),
    "shares are taken for weights": ("mix", "counting.word_files", "share / max(total, 1)", "share", "mix_shares: prose is weighted"),
    "the id map runs backwards": ("id map", "report.arrow_tables", "base_ids(self.base, self.result)", "base_ids(self.result, self.base)", "id_map"),
}  # fmt: skip


def failures(job, folder):
    try:
        checks = JOBS[job](folder)
    except vocabsmith.VocabsmithError as error:
        return str(error).partition("a check failed.")[2] or pytest.fail(str(error))
    return "".join(f" {check.name}: {check.detail}" for check in checks if check.passed is False)


@pytest.mark.parametrize("job", JOBS)
def test_without_a_bug_no_check_fails(job, tmp_path):
    assert not failures(job, tmp_path)


@pytest.mark.parametrize("bug", BUGS | KIN)
def test_a_bug_fails_its_check(bug, monkeypatch, tmp_path):
    job, module, old, new, failure = (BUGS | KIN)[bug]
    put_in(monkeypatch, module, old, new)
    assert f" {failure}" in failures(job, tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("list.txt", "b\r\nc\r\n\r\na\r\n", {}),
        ("dict.txt", "b 9\nc 5\na 1\n", {"column": 1}),
        ("list.csv", 'ID,token\n2,a\n0,b\n1,","\n', {}),
        ("list.tsv", 'token\tcount\n"\t2\nb\t0\nc\t1\n', {}),
        ("numbers.csv", "token,id\n0,2\n1,0\n2,1\n", {}),
        ("list.json", '["b", "c", "a"]', {}),
        ("ids.json", '{"a": 2, "b": 0, "c": 1}', {}),
        ("records.json", json.dumps([{"index": i, "id": (i + 1) % 3, "token": t} for i, t in enumerate("abc")]), {}),
    ],
)  # fmt: skip
def test_a_list_of_each_shape_is_read_a_second_time(name, content, settings, monkeypatch, tmp_path):
    listed(tmp_path, name, content, **settings).save(tmp_path / "good")
    put_in(monkeypatch, "steps.vocab.list_file", "return Listing(entries, notes + ", "return Listing(entries[::-1], notes + ")  # fmt: skip
    with pytest.raises(vocabsmith.VocabsmithError, match="the file's ids"):
        listed(tmp_path, name, content, **settings).save(tmp_path / "bad")


@pytest.mark.parametrize("family", FAMILIES)
def test_scripts_and_seeds_raise_no_false_alarm(family):
    """`subsetted` asserts that every setting is read back."""
    before = small_tokenizer(family)
    after = subsetted(before, scripts=["Cyrillic"]).tokenizer
    assert ids_of(after, ["солнце"]) == [[after.ids[before.tokens[i]] for i in ids_of(before, ["солнце"])[0]]]  # fmt: skip
    for seed in range(3):
        assert len(subsetted(before, size=600, by="random", seed=seed).tokenizer) == 600


@pytest.mark.parametrize("setup", SETUPS)
def test_min_count_raises_no_false_alarm(setup):
    """`trained` asserts that every setting is read back."""
    texts = [*made_up_text(0, 40), "aaaaaaaaa abababab"]
    sizes = [
        len(trained(texts, size=3000, min_count=n, **SETUPS[setup]).tokenizer) for n in (3, 40)
    ]
    assert sizes[0] > sizes[1]


@pytest.mark.slow
def test_a_whole_run_makes_the_checks_that_python_has_no_files_for(tmp_path):
    project = Project(tmp_path)
    package = Path(shutil.copytree(CHECKOUT / "workflow/vocabsmith", tmp_path / "code/vocabsmith"))
    bugs = (
        "a mix loses its weights",
        "id 0 has no base id",
        "stated ids give way to the file's order",
    )
    for _, module, old, new, _ in map(BUGS.get, bugs):
        file = package / f"{module.replace('.', '/')}.py"
        file.write_text(file.read_text().replace(old, new))
    project.environment["PYTHONPATH"] = str(package.parent)
    base(tmp_path), listed(tmp_path)
    for name, texts in (("prose", TEXTS), ("foreign", FOREIGN)):
        project.write(f"{name}.jsonl", as_jsonl([{"text": text} for text in texts]))
    corpora = {name: {"files": f"{name}.jsonl", "control_tokens": "tokens"} for name in SHARES}
    corpora |= {"both": {"mix": SHARES}}
    entries = {
        "ranked": {"base": "base", "corpus": "both", "steps": ["reorder"]},
        "listed": {"steps": [{"vocab": {"file": "list.json"}}]},
    }
    project.run({"corpora": corpora, "tokenizers": entries}, succeeds=False)
    checks = [check for name in entries for check in project.json(name)["checks"]]
    assert {"id_map", "mix_shares", "request_met"} <= {
        c["name"] for c in checks if c["passed"] is False
    }
