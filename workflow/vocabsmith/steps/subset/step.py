"""Keep some of the tokens."""

from dataclasses import replace
from importlib.metadata import version

from vocabsmith.steps.step import CountPlan, InputName, Outcome, Outline, Step, StepInputs
from vocabsmith.steps.subset.languages.word_lists import require_language
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.tokenizer import Tokenizer


class SubsetStep(Step[Subset]):
    title = "Subsetting"

    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        from vocabsmith.steps.subset.edit import subset
        from vocabsmith.steps.subset.protection import CorpusCounts

        assert tokenizer is not None
        counts = None
        if inputs.words is not None and inputs.frequencies is not None:
            counts = CorpusCounts(inputs.words, inputs.frequencies, inputs.held_out_words)
        if not (languages := self.settings.languages):
            return subset(tokenizer, self.settings, counts, self.constraints)
        from vocabsmith.steps.subset.languages.counts import favouring_names, with_languages

        blended = with_languages(tokenizer, languages, counts)
        if self.constraints.tags_names and self.settings.given("size", "fraction"):
            blended = favouring_names(tokenizer, blended)
        made = subset(tokenizer, self.settings, blended, self.constraints)
        facts = {"codes": languages, "has_corpus": bool(counts), "wordfreq": version("wordfreq")}
        return replace(made, metrics=made.metrics | {"languages": facts})

    def plan_counts(self, outline: Outline) -> CountPlan:
        for code in self.settings.languages:
            require_language(code, self.settings.scripts)
        replaces, added = self.settings.dropped == "replace", outline.front_end.added
        needs: list[InputName] = ["words", "frequencies"]
        if not (outline.has_bytes or replaces):
            needs.append("held_out_words")
        # Words change if an added token that occurs can go, or if text is split anew.
        drops_added = any(token.content in self.settings.drop_tokens for token in added)
        keeps_words = outline.front_end.splits_words and all(token.special for token in added)
        is_recut = outline.splits_by_entries or (replaces and not keeps_words)
        return CountPlan(needs, changes_words=drops_added or is_recut)

    def refuse(self, tokenizer: Tokenizer) -> None:
        from vocabsmith.steps.subset.edit import refuse_impossible

        refuse_impossible(tokenizer, self.settings, self.constraints)

    def preview(self, tokenizer: Tokenizer | None) -> Tokenizer | None:
        asked = self.settings
        if tokenizer and asked.dropped == "replace":
            model = {"type": "WordLevel", "unk_token": asked.replacement or tokenizer.unknown}
            return replace(tokenizer, model=model, merges=())
        if tokenizer and asked.segmentation == "shortest":
            return replace(tokenizer, model=tokenizer.model | {"type": "Unigram"}, merges=())
        return tokenizer
