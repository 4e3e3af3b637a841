import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.vocab.edit import vocab
from vocabsmith.steps.vocab.settings import Vocab

ENTRIES = ["C#4", "007", "NA", "café"]


def listed(outcome):
    return [token for token, reason in outcome.reasons.items() if reason == "listed"]


def read(folder, name, content, **given):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return vocab(Vocab(file=name, **given), folder)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.txt", "C#4\n007\nNA\ncafé"),
        ("v.txt", "\ufeffC#4 \r\n\t007\r\n\r\nNA\u00a0\r\ncafé\r\n \r\n"),
        ("v.txt", "C#4\r007\rNA\rcafé\r"),
        ("v.txt", "C#4\r\n007\r\nNA\r\ncafé\r\n".encode("utf-16")),
        ("v.txt", "```text\nC#4\n007\nNA\ncafé\n```\n"),
        ("vocab", '["C#4", "007", "NA", "café"]'),
        ("~draft.txt", "C#4\n007\nNA\ncafé"),
        ("v.JSON", '\ufeff["C#4", "007", "NA", "caf\\u00e9"]'),
        ("v.json", '{"007": 1, "C#4": 0, "café": "3", "NA": 2.0}'),
        ("v.csv", "Token\nC#4\n007\nNA\ncafé\n"),
        ("v.csv", "C#4\n007\nNA\ncafé\n"),
        ("v.csv", "C#4,9\n007,8\nNA,7\ncafé,6\n"),
        ("v.csv", 'id;token;note\r\n1;007;"a;b"\r\n0;C#4;\r\n;;\r\n2;NA;x\r\n3;café;y\r\n'),
        ("v.csv", "sep=;\nevent;share\nC#4;0,4\n007;0,3\nNA;0,2\ncafé;0,1\n"),
        ("v.csv", "My events,\n,\ntoken,count\nC#4,9\n007,8\nNA,7\ncafé,6\n"),
        ("v.csv", "My events\nAll four\n\ntoken;n\nC#4;9\n007;8\nNA;7\ncafé;6\n"),
        ("v.csv", ",token\n0,C#4\n1,007\n2,NA\n3,café\n"),
        ("v.csv", "token,note\nC#4\n007\nNA\ncafé,rare\n"),
        ("v.tsv", "count\ttoken\n9\tC#4\n8\t007\n7\tNA\n6\tcafé\n".encode("utf-16")),
    ],
)
def test_a_list_gives_the_same_entries_however_it_was_saved(name, content, tmp_path):
    tokens = read(tmp_path, name, content).tokenizer.tokens
    assert tokens == (*ENTRIES, "[UNK]", "[PAD]", "[MASK]")


@pytest.mark.parametrize(
    ("name", "content", "given", "entries"),
    [
        ("v.csv", 'token\n,\na|b\n"\nc;d\n', {}, [",", "a|b", '"', "c;d"]),
        ("v.csv", 'token,n\n",",1\n"""",2\n', {}, [",", '"']),
        ("v.csv", "a\ntext\nb\n", {}, ["a", "text", "b"]),
        ("v.csv", "word,0.5\nb,0.5\n", {}, ["word", "b"]),
        ("v.csv", "a;b\n \n", {"split": "longest"}, ["a;b", " "]),
        (
            "v.tsv",
            'token\n"\t"\n"\n"\n""\n"  "\na\n',
            {"split": "longest"},
            ["\t", "\n", "  ", "a"],
        ),
        ("v.tsv", "token\tnote\n \t\n\xa0\t\n\t\na\t\n", {"split": "longest"}, [" ", "\xa0", "a"]),
        ("v.csv", "token,note\n ,\n,\n , \na,\n", {"split": "longest"}, [" ", "a"]),
        ("v.tsv", 'token\tnote\n" "\t\na\tb\n', {"split": "longest"}, [" ", "a"]),
        ("v.tsv", '"\t5\na\t4\n', {}, ['"', "a"]),
        ("v.csv", "en,fi\ncat,kissa\n", {"column": "FI"}, ["kissa"]),
        ("v.txt", "cat\tkissa\ndog\tkoira\n", {"column": "2"}, ["kissa", "koira"]),
        ("dict.txt", "A 50\nB 20\n", {"column": 1}, ["A", "B"]),
        ("dict.txt", ', 9\r\n" 8\r\n1,0 7\r\n| 6\r\n', {"column": 1}, [",", '"', "1,0", "|"]),
        ("dict.txt", "a,b 9\n1,0 8\nc 7\n", {"column": 1}, ["a,b", "1,0", "c"]),
        ("dict.txt", "<s> 1 #fairseq:overwrite\nword 2\n", {"column": 1}, ["<s>", "word"]),
        ("v.txt", "     50 A\n      7 B\n", {"column": 2, "split": "characters"}, ["A", "B"]),
        ("v.txt", "event id\nB 1\nA 0\n", {"column": "event"}, ["A", "B"]),
        ("v.txt", "A, 50\nB, 20\n", {"column": 1}, ["A", "B"]),
        ("v.csv", "A 50\nB 20\n", {"column": 1, "split": "longest"}, ["A 50", "B 20"]),
        ("v.json", "[60, 0.50, 0.5]", {}, ["60", "0.50", "0.5"]),
        ("v.json", '[{"n": "b", "id": 1}, {"n": "a", "id": 0}]', {"column": "n"}, ["a", "b"]),
        ("v.json", '[" a", "a"]', {"split": "longest"}, [" a", "a"]),
        ("v.txt", "a\n \n\u2028\n\x1c\n", {"split": "characters"}, ["a", " ", "\u2028", "\x1c"]),
        ("v.txt", '[\n"\n#\n]\n', {}, ["[", '"', "#", "]"]),
    ],
)
def test_awkward_entries_are_read_as_they_are_meant(name, content, given, entries, tmp_path):
    assert listed(read(tmp_path, name, content, **given)) == entries


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.text("ab,;|\"'0.é", min_size=1, max_size=4), min_size=1, unique=True))
def test_what_csv_and_json_write_is_read_back(tmp_path_factory, entries):
    folder = tmp_path_factory.mktemp("lists")
    assert listed(read(folder, "v.json", json.dumps(entries))) == entries
    for delimiter in ",;\t":
        for width in (1, 2):
            with (folder / "v.csv").open("w", newline="", encoding="utf-8") as file:
                rows = [["token", "count"], *([entry, 1] for entry in entries)]
                csv.writer(file, delimiter=delimiter).writerows(row[:width] for row in rows)
            assert listed(vocab(Vocab(file="v.csv"), folder)) == entries


@pytest.mark.parametrize(
    ("name", "content", "given", "note"),
    [
        ("v.txt", "a\n\nb\n", {}, "from line 2 on, ids do not match lines"),
        ("v.txt", "a\n b\n", {"split": "longest"}, "spaces around 1 entries were removed"),
        ("v.txt", "a\n\u200bb\n", {}, "invisible character"),
        ("v.txt", "cafe\u0301\n", {}, "not in NFC"),
        ("v.csv", "event\nBar\n", {}, "'event', is its first entry"),
    ],
)
def test_a_doubtful_reading_is_said_aloud(name, content, given, note, tmp_path):
    assert note in " ".join(read(tmp_path, name, content, **given).notes)


@pytest.mark.parametrize(
    ("name", "content", "given", "message"),
    [
        ("v.txt", "a\nb\n\na \n", {}, "'a' is on line 1 and again on line 4"),
        ("v.csv", "token\na\nb\na\n", {}, "'a' is on line 2 and again on line 4"),
        ("v.json", '[\n"a",\n"b\\n\\"",\n"a"]', {}, "'a' is on line 2 and again on line 4"),
        ("v.json", '{"a": 0,\n"b": 1,\n"a": 2}', {}, "'a' is on line 1 and again on line 3"),
        ("v.json", '{"a": 0,\n"b": 0}', {}, "line 1 and 'b' on line 2 both have id 0"),
        ("v.json", '{"a": 1, "b": 2}', {}, "no token has id 0"),
        ("v.json", '{"0": "a", "1": "b"}', {}, "'0' has no id. Write a list"),
        ("v.json", '{"vocab": ["a"]}', {}, "'vocab' has no id. Write a list"),
        ("v.jsonl", '{"token": "a"}\n{"token": "b"}\n', {}, "line 2: .* Write a list"),
        ("v.json", '{"a": -1}', {}, "whole number"),
        ("v.json", '["a", null]', {}, "item 2 of the list is not text"),
        ("v.json", '["a", ""]', {}, "an entry is empty"),
        ("v.json", '["a\\ud800"]', {}, "surrogate"),
        ("v.json", '["a",\n]', {}, "line 2: this is not valid JSON"),
        ("v.json", '{"model": {"vocab": {}}}', {}, "a whole tokenizer"),
        ("v.txt", "\n", {}, "lists 0 tokens"),
        ("v.txt", "[PAD]\n", {}, "only special tokens"),
        ("v.txt", "a\t1\nb\t2\n", {}, "Set column"),
        ("dict.txt", "the 900\nof 20\n", {"split": "longest"}, "Set column: 1"),
        ("dict.txt", "word n\n<s>\na -1.5\nb -2\nc -3\n", {"split": "longest"}, "Set column: 1"),
        ("uniq.txt", "    900 the\n     20 of\n", {"split": "longest"}, "Set column: 2"),
        ("v.txt", "token\na\n", {}, "set column: token"),
        ("v.csv", "token\n#NAME?\n", {}, "line 2: #NAME. is a spreadsheet's error"),
        ("v.csv", "token,n\na,1\nb,2\nTotal,3\n", {}, "line 4: 'Total' has the sum"),
        ("v.txt", "a\nNote On\n", {}, "line 2: 'Note On' holds whitespace"),
        ("v.txt", "a\nab\n", {"split": "characters"}, "line 2: 'ab' is 2 characters"),
        ("v.txt", "ACG\nACGT\n", {"split": "kmer", "k": 3}, "longer than k"),
        ("v.txt", "[PAD]\nACG\n", {"split": "kmer", "k": 5}, "k is 5, but .* has 3 letters"),
        ("v.txt", "ACG\nTAC\n", {"split": "kmer", "k": 26}, "k is 26, but .* has 3 letters"),
        ("v.txt", "a[PAD]\n", {}, "holds the special token"),
        ("v.txt", "a\n", {"split": "regex", "pattern": "[a"}, "not a regular expression"),
        ("v.csv", "en,fi\ncat,kissa\n", {}, "not clear which column"),
        ("v.csv", "event,n\na,1\n", {"column": "evnt"}, "Did you mean 'event'"),
        ("v.csv", "a,1\n", {"column": 3}, "has no column 3"),
        ("v.csv", "token,n\na,b,1\nc,2\n", {}, "line 2: this row has more cells"),
        ("v.csv", "token,n\n,1\nc,2\n", {}, "line 2: column 1 is empty"),
        ("v.csv", 'token\n"\na\nb\n"\n', {}, "runs over several lines"),
        ("v.xlsx", b"PK", {}, "Save it as CSV"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(name, content, given, message, tmp_path):
    with pytest.raises(VocabsmithError, match=message):
        read(tmp_path, name, content, **given)


@pytest.mark.parametrize(
    ("name", "content", "given", "entries"),
    [
        ("v.txt", "Pitch 60\nPitch 61\n", {"split": "longest"}, ["Pitch 60", "Pitch 61"]),
        ("v.txt", "the 900\nof 20\n", {"split": "longest", "column": 1}, ["the", "of"]),
        ("v.txt", "  900 the\n   20 of\n", {"split": "longest", "column": 2}, ["the", "of"]),
        ("v.txt", "token\na\n", {"column": "token"}, ["a"]),
        ("v.csv", "token,n\na,5\ntotal,2\n", {}, ["a", "total"]),
    ],
)
def test_what_only_resembles_a_doubtful_file_or_follows_the_advice_is_read(
    name, content, given, entries, tmp_path
):
    assert listed(read(tmp_path, name, content, **given)) == entries


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(VocabsmithError, match=r"nowhere\.txt does not exist"):
        vocab(Vocab(file="nowhere.txt"), tmp_path)
