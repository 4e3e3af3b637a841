import json
import random
from contextlib import suppress

import pytest
from transformers import AutoTokenizer

import vocabsmith
from helpers.damage import added, edited, library, published, small, spec_of
from helpers.families import FAMILIES, small_tokenizer
from helpers.runs import Project
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.spelling import is_placeholder

TRUNCATION = {"max_length": 8, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
TEXT = "The café's 語 is 12 words long."


def without(*tokens):
    return lambda _, model: [model["vocab"].pop(token) for token in tokens]


def renumbered(model):
    model["vocab"] = {token: i for i, token in enumerate(model["vocab"])}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def names(findings):
    return [finding.name for finding in findings]


def moves(repair):
    return {token.token: (token.before, token.after) for token in repair.moved}


@pytest.mark.parametrize(
    ("name", "family", "damage"),
    [
        ("holes", "byte-level", without("Ġthe", "he", "e", "Ā")),
        ("holes", "llama3", without("Ġthe")),
        ("holes", "llama2", without("<0x41>", "q")),
        ("holes", "wordpiece", without("<s>", "<unk>")),
        ("duplicate_ids", "byte-level", lambda _, model: model["vocab"].update(he=400)),
        ("duplicate_tokens", "unigram", lambda _, m: m["vocab"].append(m["vocab"][9])),
        ("stale_ids", "wordlevel", lambda spec, _: spec["padding"].update(pad_id=9)),
        ("stale_ids", "wordlevel", lambda spec, _: spec["padding"].update(pad_token="[PAD]")),
        ("stale_ids", "wordlevel", lambda spec, _: spec["added_tokens"][1].update(id=50256)),
        (
            "stale_ids",
            "unigram",
            lambda s, _: s["post_processor"]["special_tokens"]["<s>"].update(ids=[7]),
        ),
        ("broken_merges", "byte-level", lambda _, model: model["merges"].append(["q", "q"])),
        ("missing_unknown_token", "wordlevel", lambda _, model: model.update(unk_token="[UNK]")),
        ("missing_unknown_token", "unigram", lambda _, model: model.update(unk_id=9999)),
        ("no_unknown_token", "unigram", lambda _, model: model.update(unk_id=None)),
        ("no_unknown_token", "suffixed", lambda _, model: model.update(unk_token=None)),
        ("mismatched_decoder", "unigram", lambda spec, _: spec.update(decoder={"type": "Fuse"})),
        ("mismatched_decoder", "llama2", lambda spec, _: spec["decoder"]["decoders"].pop(1)),
        *(("missing_decoder", f, lambda spec, _: spec.update(decoder=None)) for f in FAMILIES[:-1]),
    ],
)
def test_damage_that_the_files_can_undo_is_undone(tmp_path, name, family, damage):
    repair = vocabsmith.fix(small(tmp_path / "bad", family, damage), tmp_path / "fixed")
    assert set(names(repair.changes)) == {name} and not repair.inspection.faults
    assert spec_of(tmp_path / "fixed") == spec_of(small(tmp_path / "good", family))


def test_a_hole_is_filled_and_never_closed(tmp_path):
    repair = vocabsmith.fix(
        small(tmp_path / "bad", "wordlevel", without("the")), tmp_path / "fixed"
    )
    ids = dict(small_tokenizer("wordlevel").ids)
    hole = ids.pop("the")
    assert library(tmp_path / "fixed").get_vocab() == ids | {f"<dropped {hole}>": hole}
    assert names(repair.changes) == ["holes"] and not repair.moved


def test_a_stray_merge_does_not_take_an_unrelated_hole(tmp_path):
    def damage(_, model):
        model["merges"].append(["q", "q"])
        model["vocab"].pop("".join(model["merges"].pop(-9)))

    vocabsmith.fix(small(tmp_path / "bad", "byte-level", damage), tmp_path / "fixed")
    vocab = library(tmp_path / "fixed").get_vocab()
    assert "qq" not in vocab and vocab["<dropped 692>"] == 692


def test_a_vocabulary_cut_short_loses_its_merges_and_its_leftovers(tmp_path):
    def cut(spec, model):
        model["vocab"] = {token: i for token, i in model["vocab"].items() if i < 400}
        spec["added_tokens"].append(added("<end>", 700))

    listed = {"700": {"content": "<end>", "special": True}, "701": {"content": "<old>"}}
    bad = small(
        tmp_path / "bad", "byte-level", cut, config={"added_tokens_decoder": listed}, rows=401
    )
    (bad / "added_tokens.json").write_text('{"<end>": 700, "<old>": 701}')
    (bad / "merges.txt").write_text("h e")
    repair = vocabsmith.fix(bad, fixed := tmp_path / "fixed")
    loaded = AutoTokenizer.from_pretrained(fixed)
    assert (len(loaded), loaded.get_vocab()["<end>"]) == (401, 400) and not repair.unrepaired
    assert json.loads((fixed / "added_tokens.json").read_text()) == {"<end>": 400}
    assert "Left out merges.txt" in repair.notes[0] and not (fixed / "merges.txt").exists()


@pytest.mark.parametrize("family", ["byte-level", "unigram"])
def test_added_tokens_go_back_to_their_rows_and_each_move_is_listed(tmp_path, family):
    end = len(small_tokenizer(family))
    kept = [added("<a>", end), added("<c>", end + 2), added("<d>", end + 3)]
    bad = small(tmp_path / "bad", family, lambda spec, _: spec["added_tokens"].extend(kept))
    assert library(bad).encode("<a><c><d>").ids == [1, end, end + 1, end + 2, 2]
    repair = vocabsmith.fix(bad, tmp_path / "fixed")
    assert library(tmp_path / "fixed").encode("<a><c><d>").ids == [1, end, end + 2, end + 3, 2]
    assert moves(repair) == {"<c>": (end + 1, end + 2), "<d>": (end + 2, end + 3)}


def test_an_unknown_token_that_the_model_cannot_see_keeps_its_id(tmp_path):
    def damage(spec, model):
        spec["added_tokens"] += [added("<a>", 700), added("[UNK]", 701), added("<b>", 702)]
        model["unk_token"] = "[UNK]"

    vocabsmith.fix(small(tmp_path / "bad", "wordlevel", damage), tmp_path / "fixed")
    assert library(tmp_path / "fixed").encode("<a> 語 <b>").ids == [1, 700, 701, 702, 2]


@pytest.mark.parametrize("rows", [None, 700])
def test_an_unknown_token_is_added_only_where_no_model_would_lack_its_row(tmp_path, rows):
    def damage(spec, model):
        model["vocab"]["none"] = model["vocab"].pop(spec["added_tokens"].pop(0)["content"])

    repair = vocabsmith.fix(
        small(tmp_path / "bad", "wordpiece", damage, rows=rows), tmp_path / "ok"
    )
    if rows:
        assert repair.folder is None and "no row" in repair.unrepaired["missing_unknown_token"]
    else:
        assert library(tmp_path / "ok").encode("語").ids == [1, 700, 2]
        assert "new id 700" in repair.changes[0].detail


def shuffled_and_without_two(_, model):
    random.Random(0).shuffle(model["merges"])
    without("Ġthe", "he")(_, model)


def shifted(spec, model):
    spec["added_tokens"] += [added("<a>", 700), added("<b>", 701)]
    model["vocab"].pop("the")
    renumbered(model)
    model["vocab"] |= {"<a>": 699, "<b>": 700}


@pytest.mark.parametrize(
    ("name", "reason", "family", "rows", "damage"),
    [
        (
            "empty_vocabulary",
            "not in the file",
            "byte-level",
            None,
            lambda _, m: m.update(vocab={}),
        ),
        (
            "duplicate_ids",
            "'twin' must leave id 9",
            "wordlevel",
            None,
            lambda _, m: m["vocab"].update(twin=9),
        ),
        (
            "duplicate_tokens",
            "which id of 'zz'",
            "unigram",
            None,
            lambda _, m: m["vocab"].extend([["zz", 0.0]] * 2),
        ),
        ("holes", "which free id was whose", "byte-level", None, shuffled_and_without_two),
        (
            "holes",
            "past the model's 700 rows",
            "wordlevel",
            700,
            lambda _, m: m["vocab"].update(the=7000),
        ),
        (
            "holes",
            "no vocabulary can have",
            "wordlevel",
            None,
            lambda _, m: m["vocab"].update(the=4 * 10**9),
        ),
        ("stale_ids", "renumbered without the model", "wordlevel", 702, shifted),
        (
            "stale_ids",
            "may have learnt either",
            "wordlevel",
            None,
            lambda s, _: s["added_tokens"].append(added("<a>", 701)),
        ),
        (
            "stale_ids",
            "names '[CLS]'",
            "wordlevel",
            None,
            lambda s, _: s["post_processor"]["special_tokens"]["<s>"].update(tokens=["[CLS]"]),
        ),
        (
            "mismatched_decoder",
            "pre-tokenizer is probably",
            "byte-level",
            None,
            lambda s, _: s.update(pre_tokenizer=None),
        ),
        ("ids_beyond_model", "model must grow", "byte-level", 699, None),
    ],
)
def test_what_has_no_one_right_repair_is_explained(tmp_path, name, reason, family, rows, damage):
    repair = vocabsmith.fix(small(tmp_path / "bad", family, damage, rows=rows), tmp_path / "fixed")
    assert name in names(repair.inspection.faults) and reason in repair.unrepaired[name]
    assert repair.folder is None and [file.name for file in tmp_path.iterdir()] == ["bad"]


def test_a_model_of_the_new_size_shows_that_the_stated_ids_are_the_stale_ones(tmp_path):
    bad = small(tmp_path / "bad", "wordlevel", shifted, config={"eos_token": "<b>"})
    (bad / "config.json").write_text('{"vocab_size": 701, "eos_token_id": 701}')
    repair = vocabsmith.fix(bad, tmp_path / "fixed")
    assert not repair.inspection.faults and "still has eos_token_id 701" in repair.notes[0]


def test_settings_and_untouched_files_survive(tmp_path):
    def damage(spec, model):
        spec.update(decoder=None, truncation=TRUNCATION)
        model["dropout"] = 0.1

    bad = small(tmp_path / "bad", "byte-level", damage, config={"house_style": [1]}, rows=700)
    for name in ("chat_template.jinja", "tokenizer.model", "LICENSE"):
        (bad / name).write_text(name)
    (bad / "model.safetensors").write_text("weights")
    before = contents(bad)
    repair = vocabsmith.fix(bad, fixed := tmp_path / "fixed")
    assert contents(bad) == before and spec_of(fixed) | {"decoder": None} == spec_of(bad)
    assert {name for name, data in before.items() if contents(fixed).get(name) != data} == {
        "tokenizer.json",
        "model.safetensors",
    }
    assert repair.unrepaired.keys() == {"stored_truncation", "stored_dropout"}


def test_a_repaired_copy_has_nothing_private(tmp_path):
    config = {"use_auth_token": "SECRET", "house_style": [1]}
    bad = small(
        tmp_path / "bad", "byte-level", lambda spec, _: spec.update(decoder=None), config=config
    )
    for name in ("word2vec.model", "notes.md"):
        (bad / name).write_text("SECRET")
    repair = vocabsmith.fix(bad, fixed := tmp_path / "fixed")
    assert [file.name for file in fixed.iterdir() if b"SECRET" in file.read_bytes()] == []
    assert "house_style" in (fixed / "tokenizer_config.json").read_text()
    assert "use_auth_token in tokenizer_config.json" in " ".join(repair.notes)


def test_a_file_that_windows_saved_is_made_loadable(tmp_path):
    file = small(tmp_path / "bad", "wordlevel") / "tokenizer.json"
    file.write_bytes(file.read_text().encode("utf-16"))
    assert names(vocabsmith.fix(file, tmp_path / "fixed").changes) == ["encoding"]
    assert library(tmp_path / "fixed").get_vocab_size() == 700


@pytest.mark.parametrize("entry", [[7, -1.0], ["\ud800", -1.0], ["zz"], ["zz", "low"]], ids=ascii)
def test_what_is_no_vocabulary_is_refused(tmp_path, entry):
    bad = small(tmp_path / "bad", "unigram", lambda _, model: model["vocab"].append(entry))
    with pytest.raises(VocabsmithError, match="does not have the structure"):
        vocabsmith.fix(bad, tmp_path / "fixed")


def test_nothing_is_overwritten(tmp_path, monkeypatch):
    bad = small(tmp_path / "bad", "wordlevel", without("the"))
    (tmp_path / "link").symlink_to(bad)
    before = contents(bad)
    for target in (bad, bad / "tokenizer.json", tmp_path / "link", tmp_path):
        with pytest.raises(VocabsmithError, match="exists already"):
            vocabsmith.fix(bad, target)
    assert contents(bad) == before
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    assert not vocabsmith.fix(bad, ".").inspection.faults and not vocabsmith.inspect(".").faults


def test_a_faulty_base_points_to_the_repair_only_where_it_can_help(tmp_path):
    with pytest.raises(VocabsmithError, match=r"`vocabsmith inspect '.*a b' --fix FOLDER`"):
        vocabsmith.load(small(tmp_path / "a b", "wordlevel", without("the")))
    assert len(vocabsmith.load(vocabsmith.fix(tmp_path / "a b", tmp_path / "fixed").folder)) == 700
    with pytest.raises(VocabsmithError, match=r"an id of its own\.$"):
        vocabsmith.load(edited(tmp_path / "fixed", lambda _, model: model["vocab"].update(twin=9)))


def damage_at_random(spec, model, rng):
    vocab = model["vocab"]
    token = rng.choice(list(vocab))
    special = rng.choice(spec["added_tokens"])
    anywhere = [
        lambda: spec.update(decoder=rng.choice([None, {"type": "Fuse"}])),
        lambda: special.update(id=rng.randrange(2000)),
        lambda: spec["padding"].update(pad_id=rng.randrange(600)),
        lambda: spec["post_processor"]["special_tokens"]["</s>"].update(ids=[rng.randrange(600)]),
        lambda: spec["added_tokens"].remove(spec["added_tokens"][-3]),
        lambda: rng.shuffle(spec["added_tokens"]),
    ]
    if isinstance(vocab, list):
        particular = [lambda: vocab.append(token), lambda: model.update(unk_id=5000)]
    else:
        particular = [
            lambda: vocab.pop(token),
            lambda: [vocab.pop(other) for other in rng.sample(list(vocab), 5)],
            lambda: vocab.update({token: rng.choice(list(vocab.values()))}),
            lambda: model.get("merges", []).insert(rng.randrange(300), ["q", "ǂ"]),
        ]
    rng.choice(anywhere + particular * 2)()


@pytest.mark.parametrize("family", FAMILIES)
def test_random_damage_never_leaves_a_token_on_another_row(tmp_path, family, seeds=range(4)):
    end, repaired = len(small_tokenizer(family)), 0
    outside = [added(f"<{i}>", end + i) for i in range(6)]
    ids = small_tokenizer(family).ids | {entry["content"]: entry["id"] for entry in outside}
    for seed in seeds:
        rng, fixed = random.Random(f"{family}{seed}"), tmp_path / f"fixed{seed}"
        bad = small(tmp_path / "bad", family, lambda s, _: s["added_tokens"].extend(outside))
        for _ in range(rng.randint(1, 3)):
            edited(bad, lambda spec, model, rng=rng: damage_at_random(spec, model, rng))
        before = contents(bad)
        repair = vocabsmith.fix(bad, fixed)
        assert contents(bad) == before
        if faults := names(repair.inspection.faults):
            assert all(repair.unrepaired[name] for name in faults), seed
            continue
        repaired += 1
        now = library(fixed).get_vocab()
        assert sorted(now.values()) == list(range(len(now))), seed
        assert {t: i for t, i in now.items() if not is_placeholder(t)}.items() <= ids.items(), seed
        assert library(fixed).encode(TEXT).ids[-1] == ids["</s>"], seed
        was = None
        with suppress(Exception):
            was = library(bad).get_vocab()
        if was:
            assert moves(repair) == {t: (i, now[t]) for t, i in was.items() if now[t] != i}, seed
    assert repaired >= len(seeds) / 4


@pytest.mark.parametrize("is_its_own", [True, False])
def test_an_older_file_shows_ids_only_if_it_is_this_tokenizers(tmp_path, is_its_own):
    tokens = list(small_tokenizer("wordlevel").tokens)
    bad = small(tmp_path / "bad", "wordlevel", lambda _, m: m["vocab"].update({tokens[20]: 30}))
    lines = tokens if is_its_own else [*tokens[:40], *reversed(tokens[40:])]
    (bad / "vocab.txt").write_text("\n".join(lines))
    repair = vocabsmith.fix(bad, tmp_path / "fixed")
    assert moves(repair) == ({tokens[20]: (30, 20)} if is_its_own else {})
    assert (tmp_path / "fixed/vocab.txt").exists() == is_its_own


def test_a_class_that_rebuilds_the_pipeline_gives_way_and_leaves_its_defaults(tmp_path):
    digits = {"type": "Digits", "individual_digits": True}

    def split_digits(spec, _):
        spec["pre_tokenizer"] = {
            "type": "Sequence",
            "pretokenizers": [digits, spec["pre_tokenizer"]],
        }

    bad = published(tmp_path / "bad", "bert", split_digits)
    repair = vocabsmith.fix(bad, fixed := tmp_path / "fixed")
    assert names(repair.changes) == [
        "auto_tokenizer_disagrees"
    ] and not repair.unrepaired.keys() - {"unreachable_tokens"}
    old, new = map(AutoTokenizer.from_pretrained, (bad, fixed))
    assert old.encode(TEXT) != new.encode(TEXT) == library(bad).encode(TEXT).ids
    for setting in ("special_tokens_map", "model_max_length", "model_input_names", "padding_side"):
        assert getattr(new, setting) == getattr(old, setting), setting


def test_a_class_with_methods_of_its_own_stays(tmp_path):
    config = {"tokenizer_class": "WhisperTokenizer"}
    repair = vocabsmith.fix(small(tmp_path / "bad", "llama3", config=config), tmp_path / "fixed")
    assert "WhisperTokenizer has methods" in repair.unrepaired["auto_tokenizer_disagrees"]


def test_a_class_that_makes_up_for_the_file_stays(tmp_path):
    roles = {"cls_token": "<s>", "sep_token": "</s>", "mask_token": "<pad>"}
    config = {"tokenizer_class": "BertTokenizer", **roles}
    bad = small(
        tmp_path / "bad", "wordpiece", lambda s, _: s.update(post_processor=None), config=config
    )
    assert AutoTokenizer.from_pretrained(bad).encode("") == [1, 2]
    repair = vocabsmith.fix(bad, tmp_path / "fixed")
    assert "may be the wrong one" in repair.unrepaired["auto_tokenizer_disagrees"]
    assert contents(tmp_path / "fixed") == contents(bad)


def test_the_command_exits_as_the_copys_inspection_does(tmp_path):
    small(tmp_path / "bad", "wordpiece", without("<s>"))
    shown = Project(tmp_path).vocabsmith("inspect", "bad", "--fix", "fixed")
    assert "Put back '<s>' at id 1" in shown and "IDS MOVED: '<s>' from 699 to 1" in shown
    edited(
        tmp_path / "bad",
        lambda spec, model: (spec.update(decoder=None), model["vocab"].update(twin=9)),
    )
    shown = Project(tmp_path).vocabsmith(
        "inspect", "bad", "--fix", "half", "--json", succeeds=False
    )
    repair = json.loads(shown)
    assert [change["name"] for change in repair["changes"]] == ["missing_decoder"]
    assert repair["folder"] == "half" and "must leave id 9" in repair["unrepaired"]["duplicate_ids"]
