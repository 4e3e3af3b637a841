from dataclasses import replace

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.editing import oracle
from helpers.real_tokenizers import real_tokenizer
from helpers.tiny_models import byte_tokenizer, word_tokenizer
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.convert.checks import dataset_check
from vocabsmith.outputs.convert.convert import convert_dataset
from vocabsmith.outputs.convert.dataset_files import dataset_files
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.front_end import AddedToken

TEXTS = ["the cat sat on the mat", "a café in München", "猫 sat, and the dog did not", "on"]
LARGE, SMALL = byte_tokenizer(TEXTS, 60), byte_tokenizer(TEXTS, 8)
REVERSED = LARGE.with_tokens(reversed(LARGE.tokens))
START, PAD, END = 0, 1, 2


def ids_of(text, tokenizer=LARGE):
    return Encoder.of(tokenizer).encode([text])[0]


def convert(folder, columns, base=LARGE, result=SMALL, **declared):
    """The converted columns and the facts. Every conversion must pass its check."""
    folder.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), folder / "in.parquet")
    source, target = folder / "in.parquet", folder / "out"
    facts = convert_dataset(
        source, base, result, target, same_split=result is REVERSED, declared=declared
    )
    check = dataset_check(source, target, base, result, declared)
    assert check.passed, check.detail
    return datasets.load_from_disk(target).to_dict(), facts


def test_a_saved_dataset_dict_is_renumbered_and_keeps_the_rest(tmp_path):
    rows = [ids_of(text) for text in TEXTS] * 700
    split = datasets.Dataset.from_dict(
        {"input_ids": rows, "labels": [[-100, *row[1:]] for row in rows], "topic": [0, 1] * 1400}
    ).cast_column("topic", datasets.ClassLabel(names=["cats", "other"]))
    source = tmp_path / "in"
    datasets.DatasetDict(train=split, test=split.select([3])).save_to_disk(
        source, num_shards={"train": 2, "test": 1}
    )
    facts = convert_dataset(source, LARGE, REVERSED, tmp_path / "a", same_split=True)
    assert facts == {"rows": 2801, "reencoded_rows": 0, "notes": []}
    old, new = (datasets.load_from_disk(tmp_path / name) for name in ("in", "a"))
    expected = [ids_of(text, REVERSED) for text in TEXTS] * 700
    assert new["train"].to_dict()["input_ids"] == expected
    assert new["train"].to_dict()["labels"] == [[-100, *row[1:]] for row in expected]
    assert new["test"].features == split.features
    assert new["train"]._fingerprint != old["train"]._fingerprint
    assert set(dataset_files(source)) == {path for path in source.rglob("*") if path.is_file()}
    assert dataset_check(source, tmp_path / "a", LARGE, REVERSED).passed
    convert_dataset(source, LARGE, REVERSED, tmp_path / "b", same_split=True)
    for path in dataset_files(tmp_path / "a"):
        assert path.read_bytes() == (tmp_path / "b" / path.relative_to(tmp_path / "a")).read_bytes()


def test_parquet_files_named_after_splits_stay_apart(tmp_path):
    (tmp_path / "in/data").mkdir(parents=True)
    for name, size in (("train-00000-of-00002", 2), ("train-00001-of-00002", 0), ("test", 1)):
        column = pa.array([ids_of("on")] * size, pa.list_(pa.int32()))
        pq.write_table(pa.table({"input_ids": column}), tmp_path / f"in/data/{name}.parquet")
    convert_dataset(tmp_path / "in", LARGE, SMALL, tmp_path / "out", same_split=False)
    assert datasets.load_from_disk(tmp_path / "out").num_rows == {"test": 1, "train": 2}


def supervised(tokenizer, width):
    prompt, answer = [START, *ids_of("the cat", tokenizer)], [*ids_of(" sat on", tokenizer), END]
    used = len(prompt + answer)
    padding = width - used
    return {
        "input_ids": [prompt + answer + [PAD] * padding],
        "labels": [[-100] * len(prompt) + answer + [-100] * padding],
        "attention_mask": [[1] * used + [0] * padding],
        "token_type_ids": [[0] * len(prompt) + [1] * len(answer) + [0] * padding],
        "position_ids": [list(range(max(width, used)))],
        "loss_weight": [[0.5] * len(prompt) + [1.0] * (len(answer) + max(padding, 0))],
        "length": [used],
    }


@pytest.mark.parametrize(("base", "result"), [(LARGE, SMALL), (SMALL, LARGE)])
def test_a_row_that_splits_anew_is_what_tokenizing_again_gives(tmp_path, base, result):
    found, facts = convert(tmp_path, supervised(base, 20), base, result)
    assert found == supervised(result, 20)
    assert facts["reencoded_rows"] == 1


def test_a_row_that_outgrows_its_padding_is_not_cut(tmp_path):
    found, facts = convert(tmp_path, supervised(LARGE, 7))
    assert found == supervised(SMALL, 7)
    assert f"now has {len(found['input_ids'][0])} tokens" in facts["notes"][-1]


def test_left_padding_and_packed_positions(tmp_path):
    def packed(tokenizer):
        texts = [[*ids_of(text, tokenizer), END] for text in TEXTS[:2]]
        padding = 45 - len(texts[0] + texts[1])
        return {
            "input_ids": [[PAD] * padding + texts[0] + texts[1]],
            "plain_position_ids": [list(range(45))],
            "attention_mask": [[0] * padding + [1] * (45 - padding)],
            "position_ids": [[1] * padding + [*range(len(texts[0])), *range(len(texts[1]))]],
        }

    assert convert(tmp_path / "a", packed(LARGE))[0] == packed(SMALL)
    assert convert(tmp_path / "b", packed(SMALL), SMALL, LARGE)[0] == packed(LARGE)


def test_targets_and_preference_pairs_are_texts_of_their_own(tmp_path):
    def columns(tokenizer):
        first, second, third = (ids_of(text, tokenizer) for text in TEXTS[:3])
        return {
            "chosen.input_ids": [first],
            "chosen.attention_mask": [[1] * len(first)],
            "rejected_input_ids": [third],
            "rejected_attention_mask": [[1] * len(third)],
            "ids": [[270, 7]],
            "labels": [second + [-100] * (30 - len(second))],
        }

    assert convert(tmp_path, columns(LARGE), ids=False)[0] == columns(SMALL)


def flipped(value):
    return [*map(flipped, value)] if isinstance(value, list) else len(LARGE) - 1 - value


@pytest.mark.parametrize(
    "column",
    [
        {"answer_ids": [[260, 7]]},
        {"top_k": [[[260, 7], [8, 9]]]},
        {"answer_id": [260]},
        {"correct_id": [260]},
        {"masked_lm_ids": [[260, 7]]},
        {"span_ids": [[260, 7]]},
        {"label": [260]},
        {"labels": [[5, 6]]},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_column_that_could_hold_ids_stops_until_the_user_says(tmp_path, column):
    ((name, values),) = column.items()
    columns = {"input_ids": [ids_of(TEXTS[0])], **column}
    with pytest.raises(VocabsmithError, match=f"id_fields: {{{name}: true}}"):
        convert(tmp_path, columns, result=REVERSED)
    for is_id, expected in ((True, flipped(values)), (False, values)):
        assert convert(tmp_path, columns, result=REVERSED, **{name: is_id})[0][name] == expected


def test_labels_are_labels_though_their_name_says_masked(tmp_path):
    row = ids_of(TEXTS[0])
    columns = {"input_ids": [row], "masked_lm_labels": [[-100, *row[1:]]]}
    found, _ = convert(tmp_path, columns, result=REVERSED)
    assert found["masked_lm_labels"] == [[-100, *flipped(row[1:])]]


def test_a_column_with_one_reading_gets_it_without_a_question(tmp_path):
    row = ids_of(TEXTS[0])
    plain = {"id": [5], "doc_id": [5], "label": [3], "answer_id": [10**6], "url_ids": [[10**6]]}
    plain |= {"word_ids": [[0, 1, 2, 3, 4, 5]], "answers": [{"answer_start": [40], "text": ["a"]}]}
    found, _ = convert(
        tmp_path, {"input_ids": [row], "next_token_id": [7], **plain}, LARGE, REVERSED
    )
    assert found == {"input_ids": [flipped(row)], "next_token_id": [flipped(7)], **plain}
    datasets.Dataset.from_dict(found | {"next_token_id": [7]}).save_to_disk(tmp_path / "stale")
    check = dataset_check(tmp_path / "in.parquet", tmp_path / "stale", LARGE, REVERSED)
    assert check.passed is False and "next_token_id names another token" in check.detail


def test_only_rows_with_a_dropped_token_are_encoded_again(tmp_path):
    result = LARGE.with_tokens(token for token in LARGE.tokens if token != "Ġmat")
    rows = [*(ids_of(text) for text in TEXTS), None, []]
    found, facts = convert(tmp_path, {"input_ids": rows}, result=result)
    assert found["input_ids"] == [*(ids_of(text, result) for text in TEXTS), None, []]
    assert facts["reencoded_rows"] == 1


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, len(LARGE) - 1), st.booleans()), min_size=1, max_size=30))
def test_any_ids_keep_their_bytes_under_their_labels(tmp_path_factory, tokens):
    def marked_bytes(columns, tokenizer):
        pairs = zip(columns["input_ids"][0], columns["labels"][0], strict=True)
        return [
            (byte, label == token_id)
            for token_id, label in pairs
            if token_id != PAD
            for byte in tokenizer.token_bytes(tokenizer.tokens[token_id])
        ]

    tokens = [*tokens, (END, True)]
    columns = {
        "input_ids": [[token_id for token_id, _ in tokens]],
        "labels": [[token_id if counts else -100 for token_id, counts in tokens]],
    }
    found, _ = convert(tmp_path_factory.mktemp("any"), columns)
    assert marked_bytes(found, SMALL) == marked_bytes(columns, LARGE)


def test_text_that_spells_a_special_token_stays_text(tmp_path):
    row = [*ids_of("the <"), *ids_of("s> mat")]
    library = oracle(SMALL)
    library.encode_special_tokens = True
    expected = library.encode("the <s> mat", add_special_tokens=False).ids
    assert convert(tmp_path, {"input_ids": [row]})[0]["input_ids"] == [expected]


def with_added(tokenizer, token, **flags):
    added = (*tokenizer.added, AddedToken(token, **flags))
    return replace(tokenizer, tokens=(*tokenizer.tokens, token), added=added)


def test_text_does_not_become_a_special_token_that_only_the_result_has(tmp_path):
    text, result = "the <new> mat", with_added(LARGE, "<new>")
    found, _ = convert(tmp_path, {"input_ids": [ids_of(text)]}, result=result)
    assert found["input_ids"] == [ids_of(text)]
    datasets.Dataset.from_dict({"input_ids": [ids_of(text, result)]}).save_to_disk(tmp_path / "bad")
    check = dataset_check(tmp_path / "in.parquet", tmp_path / "bad", LARGE, result)
    assert check.passed is False and "became a control token" in check.detail


def test_a_token_that_becomes_special_stays_that_token(tmp_path):
    base, result = with_added(LARGE, "<new>", special=False), with_added(SMALL, "<new>")
    found, _ = convert(tmp_path, {"input_ids": [ids_of("the<new> mat", base)]}, base, result)
    assert found["input_ids"] == [ids_of("the<new> mat", result)]


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5"])
def test_real_tokenizers_whole_rows_and_rows_cut_inside_a_word(tmp_path, name):
    base = real_tokenizer(name)
    result = base.with_tokens(
        token
        for i, token in enumerate(base.tokens)
        if i < 3000 or len(token.lstrip("#")) == 1 or token in base.special_tokens
    )
    texts = [
        "I do not doubt unbelievably photosynthetic cafés.",
        "Tokenizers 猫 misbehave, don't they?",
    ]
    whole = Encoder.of(base).encode(texts, template=True)
    cut = [row[start : start + 4] for row in whole for start in range(len(row))]
    found, _ = convert(tmp_path, {"input_ids": whole + cut}, base, result)
    assert found["input_ids"][0] == Encoder.of(result).encode(texts, template=True)[0]


@pytest.mark.parametrize(
    "kind",
    [pa.list_(pa.uint8(), 3), pa.large_list(pa.int16()), pa.list_(pa.int64(), 3)],
    ids=str,
)
def test_storage_types_are_kept_unless_too_narrow(tmp_path, kind):
    convert(tmp_path, {"input_ids": pa.array([[3, 4, 5]], kind)}, result=REVERSED)
    found = datasets.load_from_disk(tmp_path / "out")
    assert found[0]["input_ids"] == [len(LARGE) - 1 - i for i in (3, 4, 5)]
    stored = found.data.schema.field("input_ids").type
    assert stored == (pa.list_(pa.int32(), 3) if kind.value_type == pa.uint8() else kind)


ROW = ids_of(TEXTS[0])
OBSTACLES = {
    "offset_mapping has a value of its own": {"offset_mapping": [[[i, i + 1] for i in range(6)]]},
    "logprobs has a value of its own": {"logprobs": [[-0.1 * i for i in range(6)]]},
    "labels gives each token a class": {"labels": [[0, 3, 0, 0, -100, 4]]},
    "labels is input_ids, shifted": {"labels": [[*ROW[1:], -100]]},
    "start_positions holds positions": {"start_positions": [2]},
    "input_ids holds several texts": {"input_ids": [[ROW, ROW]]},
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_columns_that_cannot_follow_a_new_split_still_follow_a_reorder(tmp_path, reason):
    columns = {"input_ids": [ROW], **OBSTACLES[reason]}
    with pytest.raises(VocabsmithError, match=reason):
        convert(tmp_path / "a", columns)
    found, _ = convert(tmp_path / "b", columns, result=REVERSED)
    new = ids_of(TEXTS[0], REVERSED)
    expected = {"input_ids": [[new, new]] if "several" in reason else [new]}
    assert found == columns | expected | (
        {"labels": [[*new[1:], -100]]} if "shift" in reason else {}
    )


def test_words_that_the_result_lacks_are_counted_not_failed(tmp_path):
    base, result = word_tokenizer("<unk> a b c"), word_tokenizer("<unk> c a")
    found, _ = convert(tmp_path, {"input_ids": [[1, 2, 3], [3]]}, base, result)
    assert found["input_ids"] == [[2, 0, 1], [1]]
    assert "1 more" in dataset_check(tmp_path / "in.parquet", tmp_path / "out", base, result).detail


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": ["a"]}, "no column of token ids; its columns are text"),
        ({"input_ids": [[5, 9999]]}, "id 9,999, which is not one of the base's"),
        ({"input_ids": [ROW], "next_token_id": [ROW[-1]]}, "no room for its pieces"),
        ({"input_ids": [ROW], "answer": [{"token_ids": ROW}]}, "answer.token_ids could hold"),
        ({"input_ids": ["1 2"]}, "must be lists of integers"),
        ({"input_ids": [ROW], "pair": [{"input_ids": ROW}]}, r"flatten\(\)"),
        ({"input_ids": [ROW], "labels": [[30, 1, 2, 50, 4, 5]]}, "classes or token ids"),
        ({"input_ids": [ROW] * 1001, "labels": [ROW] * 1000 + [ROW[::-1]]}, "but not in all"),
        ({"input_ids": [ROW] * 1001, "labels": [ROW] * 1000 + [ROW[1:]]}, "one value for each"),
    ],
)
def test_bad_datasets_are_explained(tmp_path, columns, message):
    with pytest.raises(VocabsmithError, match=message):
        convert(tmp_path, columns)


def test_what_is_not_a_dataset_is_refused_early(tmp_path):
    (tmp_path / "rows.jsonl").write_text("{}")
    for path in (tmp_path, tmp_path / "rows.jsonl"):
        with pytest.raises(VocabsmithError, match="neither a save_to_disk folder nor Parquet"):
            dataset_files(path)
    with pytest.raises(VocabsmithError, match="does not exist"):
        dataset_files(tmp_path / "absent")


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"input_ids": [ROW], "attention_mask": [[1] * 6]}, "decodes to other text"),
        ({"input_ids": [ids_of(TEXTS[0], REVERSED)], "attention_mask": [[1]]}, "not as long"),
        ({"input_ids": [ROW, ROW], "attention_mask": [[1] * 6] * 2}, "rows of"),
    ],
)
def test_the_check_fails_on_a_wrong_conversion(tmp_path, broken, message):
    good = {"input_ids": [ROW], "attention_mask": [[1] * 6]}
    datasets.Dataset.from_dict(good).save_to_disk(tmp_path / "in")
    datasets.Dataset.from_dict(broken).save_to_disk(tmp_path / "out")
    check = dataset_check(tmp_path / "in", tmp_path / "out", LARGE, REVERSED)
    assert check.passed is False
    assert message in check.detail


def test_the_check_fails_where_masked_labels_were_filled_in(tmp_path):
    found, _ = convert(tmp_path, {"input_ids": [ROW], "labels": [[-100, -100, *ROW[2:]]]})
    datasets.Dataset.from_dict(found | {"labels": found["input_ids"]}).save_to_disk(
        tmp_path / "bad"
    )
    check = dataset_check(tmp_path / "in.parquet", tmp_path / "bad", LARGE, SMALL)
    assert check.passed is False and "labels decodes to other text" in check.detail


def test_the_check_does_not_pass_where_every_row_is_lossy(tmp_path):
    base, result = word_tokenizer("<unk> a b c"), word_tokenizer("<unk> c a")
    source, target = tmp_path / "in.parquet", tmp_path / "out"
    pq.write_table(pa.table({"input_ids": [[1, 2], [2, 3]]}), source)
    convert_dataset(source, base, result, target, same_split=False)
    check = dataset_check(source, target, base, result)
    assert check.passed is None and "All 2 sampled rows have words" in check.detail
