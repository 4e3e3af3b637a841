"""Config mistakes that the settings alone show."""

import json

import jsonschema
import pytest
import yaml

from helpers.runs import CHECKOUT
from vocabsmith.config.reference import SCHEMA_FILE, generated_files
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.config_files import read_config

CORPORA = "corpora: {c: {files: [a.txt]}}\n"
SHIPPED = [CHECKOUT / "config/config.yaml", *sorted(CHECKOUT.glob("config/examples/*.yaml"))]


def message_for(text):
    with pytest.raises(VocabsmithError) as caught:
        validate(Config, yaml.safe_load(text))
    return str(caught.value)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{base: x, corpsu: c}", "tokenizers.t: 'corpsu' is not a setting. Did you mean 'corpus'?"),
        ("{base: x, corpus: cc}", "no corpus named 'cc'. Did you mean 'c'?"),
        ("{base: x, steps: [{subst: {size: 9}}]}", "steps[0]: 'subst' is not a setting. Did you"),
        ("{base: x, corpus: c, steps: [{subset: {sise: 9}}]}", "Did you mean 'size'?"),
        ("{base: x, corpus: c, steps: [{subset: {size: 0}}]}", "subset.size: this must be greater"),
        ("{base: x, corpus: c, steps: [{subset: {size: [9, a]}}]}", "size[1]: this must be a"),
        ("{base: x, corpus: c, steps: [{subset: {size: true}}]}", "not true or false"),
        ("{base: x, corpus: c, steps: [{subset: {size: 9, ids: kep}}]}", "Did you mean 'keep'?"),
        ("{base: x, corpus: c, steps: [{subset: {size: 9, keep: [no]}}]}", "Put it in quotes"),
        ("{base: x, corpus: c, steps: [{subset: {size: 9, fraction: 0.5}}]}", "Keep one"),
        ("{base: x, steps: [{subset: {scripts: [Latn1]}}]}", "not a Unicode script"),
        ("{base: x, corpus: c, steps: [{subset: {size: 9}, reorder: {}}]}", "exactly one name"),
        ("{base: x, steps: [reorder]}", "reorder needs counts"),
        ("{corpus: c, steps: [reorder]}", "nothing to edit"),
        ("{base: x, corpus: c, steps: [reorder, {train: {size: 9}}]}", "Put it first"),
        ("{base: x, corpus: c, steps: [reorder, reorder]}", "undoes the first"),
        ("{base: x, corpus: c, steps: [{subset: {size: 9, ids: keep}}, reorder]}", "no id moves"),
        (
            "{base: x, corpus: c, steps: [{reorder: {pin: {a: 9}}}, {subset: {size: 99}}]}",
            "Pin in the last reorder",
        ),
        ("{base: x, steps: [{vocab: {file: v.txt}}]}", "Remove base"),
        ("{corpus: c, steps: [{train: {size: [9, 9]}}]}", "same value twice"),
        ("{corpus: c, steps: [{train: {size: [9]}}, {subset: {size: [5]}}]}", "only one step"),
        ("{corpus: c, steps: [{train: {size: 9}}], weights: true}", "weights needs a base"),
        ("{base: x, corpus: c, evaluate: true}", "Add weights: true"),
        ("{base: t}", "circular: t → t"),
        ("{base: x, convert: {../out: d}}", "cannot be the name of a folder"),
    ],
)
def test_a_mistake_in_an_entry_gets_one_line(entry, message):
    said = message_for(f"{CORPORA}tokenizers: {{t: {entry}}}")
    assert message in said and "\n" not in said


def test_every_unknown_setting_is_named_with_its_suggestion():
    assert message_for("tokenizers: {t: {bsae: x, corpsu: c, wieghts: true}}").splitlines() == [
        "tokenizers.t: 'bsae' is not a setting. Did you mean 'base'?",
        "tokenizers.t: 'corpsu' is not a setting. Did you mean 'corpus'?",
        "tokenizers.t: 'wieghts' is not a setting. Did you mean 'weights'?",
    ]


def test_an_unknown_setting_hides_none_below_it():
    said = message_for("tokenizers: {t: {5: x, steps: [{train: {sise: 9}}], checks: {mb: 1}}}")
    assert sorted(line.partition(" is not a setting")[0] for line in said.splitlines()) == [
        "tokenizers.t.checks: 'mb'",
        "tokenizers.t.steps[0].train: 'sise'",
        "tokenizers.t: '5'",
    ]


def test_a_misspelt_setting_is_not_also_reported_as_missing():
    assert "missing" not in message_for("tokenisers: {}")


@pytest.mark.parametrize("name", ["../up", "/root", "a/b", ".store", "index.html", "", "a\\b"])
def test_a_name_cannot_leave_the_results(name):
    assert "cannot be the name" in message_for(f"tokenizers: {{{json.dumps(name)}: {{base: x}}}}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tokenizers: {a: {base: b}, b: {base: a}}", "circular: a → b → a"),
        ("tokenizers: {a: {base: x}, A: {base: x}}", "would share a folder"),
        ("tokenizers: {a: {base: x}, b: {base: a, weights: true}}", "has no model"),
        ("tokenisers: {}", "Did you mean 'tokenizers'?"),
        ("corpora: {}", "tokenizers is missing"),
        ("corpora: {c: {files: a, holdout: c}}\ntokenizers: {t: {base: x}}", "cannot name itself"),
        ("corpora: {c: {mix: {d: 1}}}\ntokenizers: {t: {base: x}}", "no corpus named 'd'"),
        (
            f"{CORPORA}tokenizers: {{s: {{corpus: c, steps: [{{train: {{size: [8, 9]}}}}]}}, "
            "t: {base: s}}",
            "such as 's-8'",
        ),
    ],
)
def test_mistakes_between_parts(text, message):
    assert message in message_for(text)


def test_a_misplaced_url_is_not_quoted_with_its_password():
    for scheme in ("https", "sftp"):
        assert "secret" not in message_for(f"corpora: {{c: '{scheme}://me:secret@example.org/a'}}")


def test_values_from_the_command_line_are_the_same_settings():
    def config(size, weights):
        entry = {"base": "x", "corpus": "c", "steps": [{"subset": {"size": size}}]}
        entry |= {"weights": weights, "evaluate": weights}
        return validate(Config, {"corpora": {"c": {"files": "a"}}, "tokenizers": {"t": entry}})

    assert config("8000", "True") == config(8000, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("tokenizers:\r\n  café: {base: x}\r\n".encode(encoding))
    assert read_config(tmp_path / "c.yaml") == {"tokenizers": {"café": {"base": "x"}}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: 'a' is also on line 1; keep one.$"),
        ("b: 1\na:\n  a: 2\n'a': 3", "line 4: 'a' is also on line 2"),
        ("a: 1\nb: {a: 2, a: 3}", "line 2: 'a' is also on line 2"),
        ("x: &x {a: 1}\ny:\n  <<: *x\n  b: 1\n  b: 2", "line 5: 'b' is also on line 4"),
        ("a:\n\tb: 1", "line 2.*spaces"),
    ],
)
def test_a_broken_config_file_names_its_line(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(VocabsmithError, match=message):
        read_config(tmp_path / "c.yaml")


def test_values_are_those_that_snakemake_reads(tmp_path):
    text = "a: &a {v: [N, y, no, 1e3, 010]}\nb: &b {w: 1}\nc: {<<: [*a, *b], w: 2}"
    (tmp_path / "c.yaml").write_text(text)
    assert read_config(tmp_path / "c.yaml")["c"] == {"v": ["N", "y", False, "1e3", 8], "w": 2}


def test_the_schema_and_the_reference_are_up_to_date():
    for path, content in generated_files().items():
        assert (CHECKOUT / path).read_text() == content, "Run python -m vocabsmith.config.reference"


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_configs_meet_the_model_and_the_schema(path):
    assert validate(Config, read_config(path)).entries
    jsonschema.validate(read_config(path), json.loads((CHECKOUT / SCHEMA_FILE).read_text()))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"a": {"steps": [{"adopt": {"tokenizer": "b"}}]}}, "Give a base"),
        (
            {"a": {"base": "x", "steps": [{"adopt": {"tokenizer": "b"}}]}, "b": {"base": "a"}},
            "a → b → a",
        ),
        (
            {"a": {"base": "x", "steps": [{"adopt": {"tokenizer": "b"}}], "convert": {"c": "d"}}},
            "tokenize",
        ),
    ],
    ids=["no base", "circle", "convert"],
)
def test_an_impossible_adoption(entries, message):
    with pytest.raises(VocabsmithError, match=message):
        validate(Config, {"tokenizers": entries})


def tenfold(levels):
    nested = "a"
    for level in range(levels):
        nested = f"&a{level} [{nested}{f', *a{level - 1}' * 9 if level else ', a' * 9}]"
    return f"tokenizers: {{t: {{base: x, steps: [{{special: {{add: {nested}}}}}]}}}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tenfold(8), "tokenizers.t.steps.special.add: with its aliases"),
        (tenfold(5), "special.add[0]: this must be a valid string"),
        ("tokenizers: &a {t: *a}", "tokenizers.t: with its aliases"),
        (f"tokenizers: {{t: {{base: x, corpus: {'c' * 50_000}}}}}", "Define it in corpora"),
        (f"tokenizers: {{t: {{base: x, test_on: {[[1]] * 5000}}}}}", "test_on[19]"),
        ("tokenizers: {Summary.csv: {base: x}}", "'Summary.csv' cannot be the name"),
    ],
    ids=["huge", "large", "endless", "long name", "many faults", "reserved"],
)
def test_a_refusal_is_short_whatever_it_quotes(text, message):
    assert message in (found := message_for(text)) and len(found) < 4000
