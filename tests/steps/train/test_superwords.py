"""`train: {superwords: ...}`, held to `tokenizers` and to plain training."""

from dataclasses import replace
from importlib.util import find_spec
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vocabsmith
from helpers.corpus_files import as_jsonl
from helpers.editing import ids_of, tokens_of
from helpers.families import prose, small_tokenizer
from helpers.jobs import jobs_of, planned
from helpers.runs import Project
from helpers.training import round_trips, token_count, trained
from vocabsmith.counting.scanning.scanner import Scanner
from vocabsmith.errors import VocabsmithError
from vocabsmith.learning import word_sample as sample
from vocabsmith.steps.train.blank import FROM_PHRASES, training_front_end
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.phrases import cutting_phrases

TEXTS, HELD_OUT = prose()[:80], prose()[80:100]
SPLITS = ["gpt2", "gpt4", "gpt4o", "qwen", "qwen35"]
MESSY = st.lists(
    st.sampled_from([*"ab1 \t\n\r.'é語\x85\xa0/B\u0301", "'s", "  ", "1234", "🙂"]), max_size=25
).map("".join)


def from_phrases(outcome):
    tokens = (token for token, reason in outcome.reasons.items() if reason == FROM_PHRASES)
    return list(map(outcome.tokenizer.readable, tokens))


def test_an_example_that_can_be_followed_by_hand():
    outcome = trained(["a b a b 7", "a b 7"], size=263, superwords=2 / 263, split="gpt2")
    assert outcome.tokenizer.merges == (("Ġ", "b"), ("a", "Ġb"), ("Ġ", "7"))
    assert tokens_of(outcome.tokenizer, "a b 7") == ["aĠb", "Ġ7"]


@pytest.mark.parametrize("split", SPLITS)
@given(text=MESSY)
@settings(max_examples=300, derandomize=True, deadline=None)
def test_a_phrase_is_a_run_of_whole_words(split, text):
    words = training_front_end(Train(size=300, split=split), None)
    phrases = replace(words, pre_tokenizer=cutting_phrases(words.pre_tokenizer))
    by_word, by_phrase = (WordSplitter(one).words(text) for one in (words, phrases))
    assert "".join(by_word) == "".join(by_phrase)
    assert set(accumulate(map(len, by_phrase))) <= set(accumulate(map(len, by_word)))


@pytest.mark.parametrize("split", SPLITS)
def test_text_is_shorter_and_comes_back_whole(split):
    outcome = trained(TEXTS, size=2000, split=split, superwords=0.3)
    result, plain = outcome.tokenizer, trained(TEXTS, size=2000, split=split).tokenizer
    assert (len(result), len(from_phrases(outcome)), outcome.notes) == (2000, 600, [])
    assert result.tokens[:1400] == plain.tokens[:1400]
    assert " of the" in from_phrases(outcome)
    assert token_count(result, HELD_OUT) < token_count(plain, HELD_OUT)
    assert round_trips(result, [*HELD_OUT, " \r\n\t a  1\x00 👩‍💻\n\n", " " * 50_000 + "1"])
    assert Scanner(result.front_end).obstacle is None


@pytest.mark.parametrize("split", SPLITS)
def test_no_token_spans_documents_special_tokens_numbers_or_lines(split):
    texts = vocabsmith.read(["aa bb<eos>cc dd 1 ee\nff", "gg"] * 9, control_tokens="tokens")
    outcome = trained(texts, size=400, split=split, superwords=0.3)
    found = tokens_of(outcome.tokenizer, "aa bb<eos>cc dd 1 ee\nff")
    after = ["Ġ1", "Ġee", "Ċff"] if split == "gpt2" else ["Ġ", "1", "ĠeeĊ", "ff"]
    assert found == ["aaĠbb", "<eos>", "ccĠdd", *after]
    assert not any("f" in token and "g" in token for token in outcome.tokenizer.tokens)
    assert "the corpus yields no more pieces" in outcome.notes[-1]


def test_phrases_take_the_room_that_words_cannot_fill():
    texts = [" ".join(f"{n:06b}".translate({48: "a", 49: "b"})) for n in range(64)]
    outcome = trained(texts, size=280, superwords=0.01)
    assert len(outcome.tokenizer) == 280
    assert "so 18 were learnt from phrases, not 3" in outcome.notes[0]


def test_the_limits_on_length_and_count_hold_for_superwords():
    free = from_phrases(trained(TEXTS, size=2000, superwords=0.5))
    limited = trained(TEXTS, size=2000, superwords=0.5, max_token_length=8).tokenizer
    assert max(map(len, limited.tokens[1000:])) == 8 < max(map(len, free))
    common = from_phrases(trained(TEXTS, size=2000, superwords=0.5, min_count=30))
    text = "\0".join(TEXTS)
    assert min(map(text.count, common)) >= 30 > min(map(text.count, free))


def test_a_sample_of_the_phrases_does_not_depend_on_their_order(monkeypatch):
    monkeypatch.setattr(sample, "MAX_CHARACTERS", 40_000)
    one, other = (trained(texts, size=900, superwords=0.3) for texts in (TEXTS, TEXTS[::-1]))
    assert one.tokenizer.to_spec() == other.tokenizer.to_spec()
    assert "The distinct phrases hold" in one.notes[-1]


@pytest.mark.parametrize("family", ["byte-level", "llama3"])
def test_a_base_keeps_its_special_tokens(family):
    base = small_tokenizer(family)
    result = trained(TEXTS, base, size=1200, superwords=0.3).tokenizer
    assert result.special_tokens == base.special_tokens
    assert tokens_of(result, " of the") == ["ĠofĠthe"] and round_trips(result, HELD_OUT)


@pytest.mark.parametrize(
    ("base", "given", "message"),
    [
        (None, {"algorithm": "unigram"}, "has algorithm: unigram. Remove algorithm"),
        (None, {"alphabet": "characters"}, "has alphabet: characters"),
        (None, {"split": "none"}, "has split: none"),
        (None, {"pattern": "a"}, "has pattern: a"),
        (None, {"superwords": 1}, "less than 1"),
        (None, {"superwords": 0.9}, "leaves 100 of the 1,000 tokens, but .* need 260"),
        ("llama2", {}, "the base is byte-fallback BPE that cuts text in another way"),
    ],
)
def test_what_cannot_have_superwords_is_refused(base, given, message):
    with pytest.raises((ValueError, VocabsmithError), match=message):
        trained(TEXTS, base and small_tokenizer(base), **{"size": 1000, "superwords": 0.3} | given)


@pytest.mark.parametrize("family", ["byte-level", "llama3"])
def test_given_words_become_tokens_though_a_superword_may_take_a_part(family, tmp_path):
    save_tokenizer(small_tokenizer(family), tmp_path / "base")
    draft = vocabsmith.load(tmp_path / "base").train(
        ["a zoo"] * 99 + list(TEXTS), size=900, superwords=0.3
    )
    (draft := draft.extend(words=["zebra", "zoom"])).save(tmp_path / "result")
    result = load_tokenizer(tmp_path / "result")
    assert "Ġzebra" in tokens_of(result, "é zebra é")
    assert tokens_of(result, "a zoom")[0] == "aĠzoo"
    assert "A superword can take a part of a given word" in draft.notes[-1]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("share", [0, 0.2])
def test_training_from_a_base_with_superwords_is_as_from_scratch(split, share):
    base = trained(TEXTS[:20], size=600, split=split, superwords=0.3, split_digits=True).tokenizer
    result = trained(TEXTS, base, size=900, superwords=share).tokenizer
    alone = trained(TEXTS, size=900, split=split, superwords=share, split_digits=True).tokenizer
    assert result.merges == alone.merges
    assert ids_of(result, list(HELD_OUT)) == ids_of(alone, list(HELD_OUT))


def test_replacing_dropped_words_is_refused():
    draft = vocabsmith.train(TEXTS[:9], size=500, superwords=0.3)
    with pytest.raises(VocabsmithError, match="would replace whole lines"):
        draft.subset(TEXTS[:9], size=300, dropped="replace", replacement="the")


def entry(size, **more):
    steps = [{"train": {"size": size, "split": "gpt4", "superwords": 0.3}}]
    return {"corpus": "text", "steps": steps, **more}


def test_planning_counts_words_and_phrases_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("a b")
    corpora = {"text": {"files": "text.txt"}}
    plain = {"corpus": "text", "steps": [{"train": {"size": 900, "split": "gpt4"}}]}
    cut = {"base": "a", "corpus": "text", "steps": [{"subset": {"size": 500}}]}
    plan = planned(corpora, a=entry(900), sweep=entry([700, 800]), plain=plain, cut=cut)
    assert len(jobs_of(plan, "count_words")) == 2


def test_planning_says_what_memory_whole_documents_need(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("a b\n" * 1_000_000)
    steps = [{"train": {"size": 900, "split": "none"}}]
    plan = planned({"text": {"files": "text.txt"}}, t={"corpus": "text", "steps": steps})
    assert plan.notices[0].startswith("t: split: none") and "0.8 GB of memory" in plan.notices[0]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("superwords"))
    for name, texts in (("text", TEXTS), ("test", HELD_OUT)):
        project.write(f"{name}.jsonl", as_jsonl([{"text": text} for text in texts]))
    corpora = {
        "text": {"files": "text.jsonl", "holdout": "test", "shard_mb": 0.05},
        "test": {"files": "test.jsonl"},
    }
    edits = [{"subset": {"size": 1000}}, "reorder", {"extend": {"add": 50}}]
    entries = {
        "sweep": entry([900, 1500], export={"tiktoken": bool(find_spec("tiktoken"))}),
        "edited": {
            "base": "sweep-1500",
            "corpus": "text",
            "steps": edits,
            "tokenize": {"formats": ["bin"]},
        },
    }
    project.shown = project.run({"corpora": corpora, "tokenizers": entries})
    return project


@pytest.mark.parametrize("size", [900, 1500])
def test_each_size_of_a_sharded_sweep_is_that_size_alone_and_is_compared_with_plain(run, size):
    alone = trained(TEXTS, size=size, split="gpt4", superwords=0.3).tokenizer
    saved = load_tokenizer(run.results / f"sweep-{size}/tokenizer")
    assert (saved.tokens, saved.merges) == (alone.tokens, alone.merges)
    plain = trained(TEXTS, size=size, split="gpt4").tokenizer
    tokens, without = token_count(alone, HELD_OUT), token_count(plain, HELD_OUT)
    found = run.json(f"sweep-{size}")["metrics"]["superwords"]
    assert (found["tokens"], found["tokens_without"]) == (tokens, without)
    assert found["size_without"] == size
    ids = [i for row in ids_of(alone, list(HELD_OUT)) for i in row]
    counts = {alone.readable(token): ids.count(i) for token, i in alone.ids.items()}
    assert len(found["commonest"]) == 48 and dict(found["commonest"]).items() <= counts.items()
    words = WordSplitter(plain.front_end).words
    assert all(len(words(text)) > 1 for text, _ in found["commonest"])
    assert f"Superwords: {abs(1 - tokens / without):.1%}" in run.shown
    assert "Commonest superwords" in (run.results / f"sweep-{size}/report.html").read_text()


def test_later_steps_and_outputs_work_on_the_result(run):
    edited = load_tokenizer(run.results / "edited/tokenizer")
    assert len(edited) == 1050 and tokens_of(edited, " of the") == ["ĠofĠthe"]
    assert sum(run.table("edited", "frequencies")["count"]) == token_count(edited, TEXTS)
    ids = (run.results / "edited/tokens/val.bin").stat().st_size // 2
    assert ids == token_count(edited, HELD_OUT) + len(HELD_OUT)


def test_tiktoken_gives_the_same_ids(run):
    tiktoken, load = map(pytest.importorskip, ("tiktoken", "tiktoken.load"))
    ranks = load.load_tiktoken_bpe(str(run.results / "sweep-1500/export/tokenizer.tiktoken"))
    pattern = run.json("sweep-1500", "export/tiktoken.json")["pattern"]
    theirs = tiktoken.Encoding("ours", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    ours = load_tokenizer(run.results / "sweep-1500/tokenizer")
    assert theirs.encode_ordinary_batch(list(HELD_OUT)) == ids_of(ours, list(HELD_OUT))
