"""`subset.languages` keeps what a language needs, with a corpus or without."""

import json
from functools import cache

import pytest
import yaml

import vocabsmith
from helpers.editing import assessed, ids_of, subsetted, tokens_of
from helpers.families import FAMILIES, prose, small_tokenizer, trained
from helpers.jobs import planned
from helpers.real_tokenizers import real_tokenizer
from helpers.runs import Project
from helpers.tiny_models import random_model, save_model
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.subset.languages import word_lists
from vocabsmith.steps.subset.languages.word_lists import require_language
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.files import save_tokenizer

SAMPLES = {
    "en": "The people said that they would come to London in the morning, but it was too late.",
    "pt": "As pessoas disseram que não viriam para a cidade quando ainda estava muito escuro.",
    "ru": "Люди сказали, что они придут только утром, потому что было уже очень поздно.",
}
# Each has what its list folds away or lacks: case, ß, a final sigma, another script, numbers.
WRITTEN = {
    "de": "Die große Straße führt seit 1998 zur Brücke, „weiß“ der Bürgermeister.",
    "el": "Ο άνθρωπος της πόλης μίλησε για τους νέους.",
    "sr": "Људи су рекли да ће доћи. Ljudi su rekli da će doći.",
    "zh": "这是一个很好的问题。這個問題我們還沒有討論過。",
}


@pytest.fixture
def lists():
    pytest.importorskip("wordfreq")


@pytest.fixture
def short_lists(lists, monkeypatch):
    monkeypatch.setattr(word_lists, "_MOST_WORDS", 3000)


@cache
def multilingual(family):
    import wordfreq

    words = [wordfreq.top_n_list(code, 1500) for code in SAMPLES]
    texts = [" ".join(some[:length]) for some in words for length in (200, 500, 1500)]
    return trained(family, [*texts, *SAMPLES.values()] * 2, 4000)


def growth(base, result, text):
    return len(ids_of(result, [text])[0]) / len(ids_of(base, [text])[0])


@pytest.mark.parametrize("family", ["byte-level", "llama2", "wordpiece", "unigram"])
def test_the_named_language_keeps_its_words_and_another_does_not(short_lists, family):
    base = multilingual(family)
    result = subsetted(base, size=1500, languages=["pt"]).tokenizer
    assert len(result) == 1500
    assert growth(base, result, SAMPLES["pt"]) < 1.2
    assert not set(tokens_of(base, " только очень")) <= set(result.tokens)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_draft_needs_no_text(short_lists, tmp_path, family):
    save_tokenizer(small_tokenizer(family), tmp_path / "base")
    draft = vocabsmith.load(tmp_path / "base").subset(fraction=0.9, languages=["en"])
    limits = {"max_new_unknown_rate": 1}
    assert "request_met" in [check.name for check in draft.save(tmp_path / "out", checks=limits)]


def test_a_model_card_credits_the_lists(short_lists, tmp_path):
    pytest.importorskip("torch")
    base = small_tokenizer("byte-level")
    save_model(random_model("LlamaForCausalLM", len(base)), base, tmp_path / "base")
    draft = vocabsmith.load(tmp_path / "base").subset(fraction=0.9, languages=["en"])
    draft.save(tmp_path / "out", weights=True)
    assert "Robyn Speer (CC BY-SA 4.0)" in (tmp_path / "out/README.md").read_text()


@pytest.mark.parametrize("amount", [{"coverage": 0.9}, {"max_growth": 0.1}], ids=str)
def test_a_budget_is_one_of_the_languages_text(short_lists, amount):
    base = multilingual("byte-level")
    result = subsetted(base, languages=["ru"], **amount).tokenizer
    assert len(result) < len(base) / 2 and growth(base, result, SAMPLES["ru"]) < 1.5


def test_a_large_corpus_does_not_drown_a_language_that_it_lacks(short_lists):
    base, texts = multilingual("byte-level"), prose() * 5
    result = subsetted(base, texts, size=1200, languages=["en", "ru"]).tokenizer
    alone = subsetted(base, texts, size=1200).tokenizer
    assert growth(base, result, SAMPLES["ru"]) < 1.5 < 2.5 < growth(base, alone, SAMPLES["ru"])


def test_a_large_corpus_outweighs_the_list_of_its_own_language(short_lists):
    base, text = small_tokenizer("byte-level"), "".join(prose()[100:])
    lengths = [
        growth(base, subsetted(base, texts, size=450, **more).tokenizer, text)
        for texts, more in (
            (prose()[:100] * 10, {}),
            (prose()[:100] * 10, {"languages": ["en"]}),
            (None, {"languages": ["en"]}),
        )
    ]
    assert lengths[1] < lengths[0] + 0.01 and lengths[1] < lengths[2] - 0.03


def test_the_checks_fail_on_a_subset_for_another_language(short_lists, tmp_path):
    base = multilingual("wordpiece")
    made = subsetted(base, size=1500, languages=["pt"])
    asked = Subset(size=1500, languages=["ru"])
    checks = assessed(tmp_path, base, asked, made.tokenizer, made.reasons).checks()
    failed = {check.name: check.detail for check in checks if check.passed is False}
    assert "for ru" in failed["request_met"] and "word list of ru" in failed["new_unknowns"]


def test_a_language_that_the_base_cannot_spell_is_refused(short_lists):
    with pytest.raises(VocabsmithError, match="most words of 'el' are unknown to the base"):
        subsetted(multilingual("wordpiece"), size=1500, languages=["el"])


def plan_with(folder, languages):
    save_tokenizer(small_tokenizer("byte-level"), folder / "base")
    steps = [{"subset": {"size": 500, "languages": languages}}]
    return planned({}, small={"base": "base", "steps": steps})


def test_an_unknown_language_is_refused_while_planning(lists, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert plan_with(tmp_path, yaml.safe_load("[no, pt-BR, ZH_tw]")).jobs
    # wordfreq itself would take Spanish for Galician.
    for code in ("gl", "english"):
        with pytest.raises(VocabsmithError, match=f"no word list for '{code}'.* de, el, en"):
            plan_with(tmp_path, ["en", code])


def test_scripts_cannot_cancel_a_language(lists):
    require_language("sr", ["Cyrillic"])
    require_language("ja", ["Han", "Hiragana", "Katakana"])
    with pytest.raises(VocabsmithError, match="would drop the words of 'ru'"):
        require_language("ru", ["Latin"])


def test_a_missing_extra_is_named_while_planning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(word_lists, "find_spec", lambda name: None)
    with pytest.raises(VocabsmithError, match=r"pip install .*\[languages\]"):
        plan_with(tmp_path, ["en"])


@pytest.mark.parametrize("other", [{"min_count": 2}, {"scripts": "Latin"}], ids=str)
def test_languages_need_an_amount_that_they_can_serve(other):
    with pytest.raises(VocabsmithError, match="languages only say"):
        validate(Subset, {"languages": ["en"], **other})


@pytest.mark.slow
def test_spellings_that_the_lists_fold_away_keep_their_tokens(lists, monkeypatch):
    monkeypatch.setattr(word_lists, "_MOST_WORDS", 10_000)
    base = real_tokenizer("xlm-roberta")
    result = subsetted(base, size=64000, languages=list(WRITTEN)).tokenizer
    for text in WRITTEN.values():
        assert len(tokens_of(result, text)) <= len(tokens_of(base, text)) + 2, text
    assert {"▁große", "▁της", "▁што", "這個"} <= set(result.tokens)


@pytest.mark.slow
def test_a_tagger_of_names_keeps_more_names(lists, tmp_path, monkeypatch):
    monkeypatch.setattr(word_lists, "_MOST_WORDS", 20_000)
    save_tokenizer(base := real_tokenizer("gpt2"), tmp_path)
    kept, names = [], {base.ids[name] for name in ("ĠEgypt", "ĠTurkey", "ĠBrazil", "ĠRobert")}
    for tag in ("NOUN", "B-PER"):
        (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": tag}}))
        draft = vocabsmith.load(tmp_path).subset(size=8000, languages=["en"])
        kept.append(names & set(draft.id_map))
    assert len(kept[0]) < len(kept[1]) == 4


@pytest.mark.slow
def test_a_run_without_a_corpus_says_what_it_did_not_measure(lists, tmp_path):
    save_tokenizer(multilingual("wordpiece"), tmp_path / "base")
    project, steps = Project(tmp_path), [{"subset": {"size": 1500, "languages": ["pt"]}}]
    shown = project.run({"tokenizers": {"small": {"base": "base", "steps": steps}}})
    assert "small  passed" in shown and "No text was measured for small" in shown
    page = (project.results / "small/report.html").read_text()
    assert all(part in page for part in ("Not measured", "no real text", "from wordfreq"))
