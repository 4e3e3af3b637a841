import csv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers.corpus_files import as_table, saved, texts_in
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.errors import VocabsmithError

SAME_TABLE = {
    "semicolons": 'id;text\n1;a, b\n2;"c\nd"\n',
    "quoted CRLF": 'id,text\r\n1,"a, b"\r\n2,"c\r\nd"\r\n',
    "sep line": 'sep=;\nid;text\n1;a, b\n2;"c\nd"\n',
    "title": 'Export of 3 May, final\n\nid,text\n1,"a, b"\n2,"c\nd"\n',
    "padded title": 'Text;;\n;;\nid;text;n\n1;a, b;5\n2;"c\nd";6\n',
    "title that is the name": 'Text\nid;text\n1;a, b\n2;"c\nd"\n',
    "group names": 'About,,Data\nid,n,text\n1,5,"a, b"\n2,6,"c\nd"\n',
    "empty rows": '\nid,text\n\n1,"a, b"\n,\n3, \n2,"c\nd"\n,\n',
    "case and spaces": 'ID, Text \n1, "a, b"\n2, "c\nd"\n',
    "trailing delimiter": 'id,text,\n1,"a, b"\n2,"c\nd",,\n',
    "joined files": 'id,text\n1,"a, b"\n\ufeffid,text\n2,"c\nd"\n',
    "pandas index": ',text\n0,"a, b"\n1,"c\nd"',
    "one column": 'text\na, b\n"c\nd"\n',
    "one column under a title": 'My export\n\ntext\n"a, b"\n"c\nd"\n',
    "one column under comments": '# Exported: today\n# Rows: 2\ntext\n"a, b"\n"c\nd"\n',
    "one likely column": 'review,stars\n"a, b",4\n"c\nd",5\n',
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_layout_of_a_table_gives_the_same_texts(tmp_path, content):
    assert texts_in(saved(tmp_path, "a.csv", content)) == ["a, b", "c\nd"]


@pytest.mark.parametrize(
    ("content", "given", "expected"),
    [
        ("1,a b\n2,c\n", {"header": 0, "column": 2}, ["a b", "c"]),
        ("a, b\nc\n", {"header": 0, "delimiter": "tab"}, ["a, b", "c"]),
        ("a b\nc, d\ne\n", {"header": 0}, ["a b", "c, d", "e"]),
        ("x,y\nq,a\n1,2\n", {"header": 2, "column": "a"}, ["2"]),
        ("id^text\n1^a,b\n", {"delimiter": "^"}, ["a,b"]),
        ('n;review\n1;"a\n\ntext\nb"\n', {}, ["a\n\ntext\nb"]),
        ("text,text\na,b\n", {"column": 2}, ["b"]),
        ('id,text\n1,"a\n2,b"\n', {"quotes": False}, ['"a', 'b"']),
        ("text\ntext\nb;text\nc\n", {}, ["text", "b;text", "c"]),
        ("word,n\ncat,1\ntext,2\ndog,3\n", {}, ["cat", "text", "dog"]),
        ("word\ncat\ntext\ndog\n", {}, ["cat", "text", "dog"]),
        ("tweet,label\nhello there,body\nbye now,story\n", {}, ["hello there", "bye now"]),
    ],
)
def test_settings_decide_and_data_is_not_taken_for_a_header(tmp_path, content, given, expected):
    assert texts_in(saved(tmp_path, "a.csv", content), **given) == expected


@pytest.mark.parametrize(
    "texts",
    [
        ['"Go," he said.', "b"],
        ['"Yes."', 'a 5" nail'],
        ['"a', "b"],
        ['""" Doc', "b", '"""', 'x = ""y'],
    ],
)
def test_a_tsv_file_that_uses_quotation_marks_as_text_keeps_them(tmp_path, texts):
    content, log = "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts), ReadLog()
    assert texts_in(saved(tmp_path, "a.tsv", content), log=log) == texts
    assert "`quotes`" in log.notes[0]


@pytest.mark.parametrize(
    ("rows", "as_text", "as_cells"),
    [
        ('1\t"open\n2\tshut"\n', ['"open', 'shut"'], ["open\n2\tshut"]),
        ('1\t"a""b"\n2\t"c""d"\n3\t5"\n', ['"a""b"', '"c""d"', '5"'], ['a"b', 'c"d', '5"']),
    ],
    ids=["marks around two rows", "escaped and stray marks"],
)
def test_a_tsv_file_that_reads_both_ways_asks_for_quotes(tmp_path, rows, as_text, as_cells):
    path = saved(tmp_path, "a.tsv", "id\ttext\n" + rows)
    with pytest.raises(VocabsmithError, match=r"a\.tsv .*`quotes: true`.*`quotes: false`"):
        texts_in(path)
    assert (texts_in(path, quotes=False), texts_in(path, quotes=True)) == (as_text, as_cells)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\na\n"\n\t\n"\n', ["a"]),
        ('text\tn\n"\t\n"\t1\na\t2\n', ["a"]),
        ('n\ttext\n1\t"\n\t"\n2\ta\n', ["a"]),
        ('text\n"a\n\t\nb"\n', ["a\n\t\nb"]),
    ],
)
def test_quoted_whitespace_in_a_tsv_file_is_no_row(tmp_path, content, texts):
    assert texts_in(saved(tmp_path, "a.tsv", content)) == texts


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('id,text\n1,"a\nb"\n2,c, d\n', "a.csv, line 4 has 3 cells where the header has 2"),
        ("id,text\n1,a\nb\n", "line 3 has 1 cell "),
        ('id,text\n1,"a" b\n', "line 2 has a stray quotation mark.*`quotes: false`"),
        ('id,text\n1,"a\n2,b\n', "line 2 opens a quotation mark"),
        ("1,First of all.\n2,Second.\n", "no clear header.*`header`"),
        ("good film,pos\nbad film,neg\n", "no clear header|no one obvious"),
        ("text,text\na,b\n", "several columns"),
        ("question,answer\na,b\n", "one of: 'question', 'answer'"),
        ("name,kind\nlogo,text\nphoto,image\n", "one of: 'name', 'kind'"),
        ("stars\n4\n5\n", "no one obvious text column"),
    ],
)
def test_faults_name_the_place_and_the_setting(tmp_path, content, words):
    with pytest.raises(VocabsmithError, match=words):
        texts_in(saved(tmp_path, "a.csv", content))


def test_a_missing_column_lists_those_that_exist(tmp_path):
    path = saved(tmp_path, "a.csv", "Export\nid;review\n1;a, b\n2;c\n")
    with pytest.raises(VocabsmithError, match=r"Did you mean 'review'\?.*'id', 'review'"):
        texts_in(path, column="reveiw")


def test_skipped_rows_are_counted_and_never_swallow_others(tmp_path):
    log, content = ReadLog(), 'id,text\n1,a\n2,b,c\n3,"d" e\n4,f\n'
    assert texts_in(saved(tmp_path, "a.csv", content), log=log, skip_malformed=True) == ["a", "f"]
    assert log.skipped_rows == 2 and "a.csv, line 3" in log.notes[0]
    with pytest.raises(VocabsmithError, match="line 6 opens"):
        texts_in(saved(tmp_path, "a.csv", content + '5,"g\n6,h\n'), skip_malformed=True)


def test_what_was_assumed_is_noted(tmp_path):
    log, content = ReadLog(), "Export\nreview,stars\ngood,4\nbad,1\nTotal,5\n"
    texts_in(saved(tmp_path, "a.csv", content), log=log)
    for words in ("line 2 was read as the header", "column 'review'", "line 5 looks like"):
        assert words in " ".join(log.notes)


CELL = st.text('ab ,;\t|"\né')


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=300,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.tuples(CELL, CELL, CELL), max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([["text"], ["text", "n"], ["n", "text"], ["n", "text", "m"]]),
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path, rows, delimiter, quoting, header):
    table = [header, *(row[: len(header)] for row in rows)]
    content = as_table(table, delimiter=delimiter, quoting=quoting, lineterminator="\r\n")
    texts = [row[header.index("text")] for row in rows]
    assert texts_in(saved(tmp_path, "a.csv", content)) == [text for text in texts if text.strip()]
