"""Draft vocabularies, against a plain count."""

import json
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest

from helpers.chats import chat_tokenizer
from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import built, failures, jobs_of, last_built, planned, report_part
from helpers.tiny_models import edit_json, random_model, save_model
from vocabsmith.errors import VocabsmithError
from vocabsmith.model import loading
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer

torch = pytest.importorskip("torch")

TRAIN, HELD_OUT = prose()[:10], prose()[100:110]
CORPORA = {"c": {"files": "c.jsonl", "holdout": "held"}, "held": {"files": "held.jsonl"}}
END, STOP = 2, 701


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tokenizer(chat_tokenizer(), Path("base"))
    for name, texts in (("c", TRAIN), ("held", HELD_OUT)):
        Path(f"{name}.jsonl").write_text(as_jsonl({"text": text} for text in texts))


def plan_for(size, **entry):
    return planned(CORPORA, t={"base": "base", "corpus": "c", "shortlist": {"size": size}, **entry})


def saved(plan):
    assert not failures(report_part(plan, "write_shortlist"))
    folder = last_built(plan, "write_shortlist") / "shortlist"
    return json.loads((folder / "ids.json").read_text()), folder


def counted(texts):
    return Counter(chain(*Encoder.of(chat_tokenizer()).encode(texts)))


def test_the_mask_is_as_long_as_a_padded_model():
    save_model(random_model("LlamaForCausalLM", 702), chat_tokenizer(), Path("model"))
    _, folder = saved(plan_for(100, base="model", weights=True, pad_to_multiple_of=64))
    assert len(torch.load(folder / "eagle3.pt")["t2d"]) == 704


def test_the_commonest_ids_and_those_that_end_a_turn():
    counts, (ids, folder) = counted(TRAIN), saved(plan_for(100))
    assert ids == [*sorted(counts, key=lambda i: (-counts[i], i))[:98], END, STOP]
    assert torch.load(folder / "fr_spec.pt", weights_only=True) == ids
    maps = torch.load(folder / "eagle3.pt", weights_only=True)
    # A draft head is the target's rows under t2d, and d2t takes its choice back.
    logits = torch.randn(50, 702, generator=torch.Generator().manual_seed(0))
    drafted = logits[:, maps["t2d"]].argmax(1)
    assert (drafted + maps["d2t"][drafted]).tolist() == [ids[i] for i in logits[:, ids].argmax(1)]


def test_coverage_is_that_of_held_out_text_at_each_size():
    held_out, figures = counted(HELD_OUT), report_part(plan_for(100), "write_shortlist").metrics
    curve = {point["size"]: point["coverage"] for point in figures["by_size"]}
    assert list(curve) == [16, 32, 64, 100, 128, 256, 512, 702]
    for size in (64, 100):
        ids, _ = saved(plan_for(size))
        assert curve[size] == pytest.approx(sum(held_out[i] for i in ids) / held_out.total())
    assert figures["coverage"] == curve[100] < figures["training_coverage"] and curve[702] == 1
    assert figures["missed"][0][1] == max(n for i, n in held_out.items() if i not in ids)


def test_the_models_configs_give_stop_tokens_and_the_length_of_t2d():
    edit_json(Path("base/config.json"), model_type="llama", vocab_size=768)
    edit_json(Path("base/generation_config.json"), eos_token_id=[END, 3])
    ids, folder = saved(plan_for(50))
    assert ids[-3:] == [END, 3, STOP] and len(torch.load(folder / "eagle3.pt")["t2d"]) == 768
    plan = plan_for(50, steps=[{"subset": {"size": [300, 400]}}, "reorder"])
    for job, size in zip(jobs_of(plan, "write_shortlist"), (300, 400), strict=True):
        assert len(torch.load(built(plan, job) / "shortlist/eagle3.pt")["t2d"]) == size
    assert saved(plan)[0][:47] == list(range(47))


@pytest.mark.parametrize("rows", [701, 768])
@pytest.mark.parametrize(
    "steps",
    [
        [],
        [{"extend": {"add": 3}}],
        [{"special": {"add": "<a>"}}],
        [{"adopt": {"tokenizer": "base"}}],
    ],
    ids=["no steps", "extend", "special", "adopt"],
)
def test_t2d_is_as_long_as_the_written_models_vocabulary(rows, steps):
    """The base has 702 tokens, so its last one lacks a row, or rows are to spare."""
    base = chat_tokenizer(template=None)
    save_model(random_model("GPT2LMHeadModel", rows), base, Path("with-model"))
    edit_json(Path("base/config.json"), model_type="llama", vocab_size=800)
    plan = plan_for(701, base="with-model", steps=steps, weights=True)
    config = json.loads((last_built(plan, "write_model") / "model/config.json").read_text())
    assert len(torch.load(saved(plan)[1] / "eagle3.pt")["t2d"]) == config["vocab_size"]


def test_a_stop_token_is_followed_through_a_rename_and_a_move():
    edit_json(Path("base/generation_config.json"), eos_token_id=[3])
    old = chat_tokenizer().tokens[3]
    steps = [{"special": {"rename": {old: "<done>"}}}, {"reorder": {"pin": {"<done>": 600}}}]
    assert 600 in saved(plan_for(10, steps=steps))[0]


def test_ids_that_never_occur_fill_up_but_dropped_and_special_ones_do_not():
    plan = plan_for(398, steps=[{"subset": {"size": 400, "ids": "keep"}}])
    dropped = json.loads((last_built(plan, "subset") / "tokenizer/dropped_ids.json").read_text())
    assert set(range(702)) - {*saved(plan)[0], *dropped} == {3, 700}
    assert "never occur in the corpus" in report_part(plan, "write_shortlist").notes[0]


@pytest.mark.parametrize(
    ("size", "message"), [(400, "has only 351 tokens"), (1, "2 tokens end a turn")]
)
def test_a_size_that_cannot_be_met(size, message):
    with pytest.raises(VocabsmithError, match=message):
        saved(plan_for(size, steps=[{"subset": {"fraction": 0.5}}]))


def test_the_check_of_turn_ends_does_not_pass_if_the_chat_template_renders_nothing():
    save_tokenizer(chat_tokenizer(template="{{ raise_exception('no') }}<|stop|>"), Path("other"))
    checks = report_part(plan_for(64, base="other"), "write_shortlist").checks
    assert {check.name: check.passed for check in checks}["shortlist_turn_ends"] is None


def test_the_report_has_its_section_and_its_chart():
    page = (last_built(plan_for(64), "write_report") / "report.html").read_text()
    assert "Its 64 ids cover" in page and "Ids listed" in page


def test_mistakes_are_early(monkeypatch):
    with pytest.raises(VocabsmithError, match=r"t-300\.shortlist: size is 350, but .* only 300"):
        plan_for(350, steps=[{"subset": {"size": [300, 400]}}, "reorder"])
    with pytest.raises(VocabsmithError, match="has only 702 tokens"):
        plan_for(703)
    with pytest.raises(VocabsmithError, match="shortlist needs counts"):
        plan_for(10, corpus=None)
    monkeypatch.setattr(loading, "has_torch", lambda: False)
    with pytest.raises(VocabsmithError, match=r"shortlist needs torch.*pip install"):
        plan_for(10)
