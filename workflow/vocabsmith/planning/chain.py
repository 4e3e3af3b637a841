"""Plan an entry's steps, counting again only where a step changes what a word is."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from vocabsmith.cache.job import Job
from vocabsmith.config.entry import Step
from vocabsmith.config.subset import Subset
from vocabsmith.config.vocab import Vocab
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.context import Context
from vocabsmith.planning.corpora import Text
from vocabsmith.planning.fingerprints import fingerprints, watched
from vocabsmith.planning.preflight import refuse_impossible_step, training_start
from vocabsmith.tokenizer.front_end import FrontEnd


@dataclass(frozen=True)
class State:
    """A tokenizer somewhere along a chain."""

    tokenizer: Job
    front_end: Job
    """The job whose front end gives the word counts that hold for this tokenizer."""
    first_front_end: FrontEnd
    """As it was at the start. Steps only ever take added tokens away from it."""
    has_bytes: bool
    splits_by_entries: bool = False
    frequencies: Job | None = None
    """Set where they need not be worked out from the words."""


@dataclass(frozen=True)
class Chain:
    context: Context
    name: str
    text: Text | None
    constraints: Json

    def start(self, job: Job) -> State:
        """The state of a tokenizer that was read while planning."""
        stored = self.context.graph.build_now(job)
        front_end = json.loads(stored.path("front_end.json").read_bytes())
        state = self._state(job, front_end, stored.facts["has_bytes"])
        return replace(state, splits_by_entries=stored.facts["splits_by_entries"])

    def words(self, state: State) -> Job | None:
        return self.text.words(state.front_end) if self.text else None

    def frequencies(self, state: State) -> Job | None:
        if state.frequencies or self.text is None:
            return state.frequencies
        inputs = {"vocabulary": state.tokenizer, "words": self.words(state)}
        return self._add("frequencies", "Counting tokens for", {}, inputs)

    def after(self, state: State | None, step: Step, sweep: list[int]) -> State:
        """`sweep` holds all the sizes that this step has in sibling entries."""
        if step.vocab:
            return self.start(self._vocab(step.vocab))
        settings = {"step": step.settings.model_dump(exclude_defaults=True)}
        settings |= {} if step.extend else {"constraints": self.constraints}
        if step.train:
            result = self._train(state, step, settings, sweep)
        else:
            assert state is not None, "the config refuses a chain with nothing to edit"
            result = self._edit(state, step, settings)
        graph = self.context.graph
        if (
            state
            and (stored := graph.built(state.tokenizer))
            and not graph.is_done(result.tokenizer)
        ):
            refuse_impossible_step(stored, step, self.constraints)
        return result

    def _edit(self, state: State, step: Step, settings: Json) -> State:
        inputs = {"vocabulary": state.tokenizer}
        if step.reorder:
            job = self._add(
                "reorder",
                "Reordering",
                settings,
                {**inputs, "frequencies": self.frequencies(state)},
            )
            return replace(state, tokenizer=job, frequencies=job)
        counts = {"words": self.words(state)}
        if step.subset:
            counts["frequencies"] = self.frequencies(state)
            if self.text and not state.has_bytes and step.subset.dropped == "split":
                counts["held_out_words"] = self.text.held_out_words(state.front_end)
            job = self._add("subset", "Subsetting", settings, inputs | counts)
            changes_words = state.splits_by_entries or _changes_words(
                step.subset, state.first_front_end
            )
        else:
            job = self._add("extend", "Extending", settings, inputs | counts)
            # A given word can span a seam.
            changes_words = "words" in settings["step"] and not state.first_front_end.splits_words
        front_end = job if changes_words else state.front_end
        return replace(state, tokenizer=job, front_end=front_end, frequencies=None)

    def _train(self, state: State | None, step: Step, settings: Json, sweep: list[int]) -> State:
        assert step.train is not None and self.text is not None
        base = state.tokenizer if state else None
        if state is None:
            front_end, has_bytes = training_start(step.train)
            state = self._state(None, front_end.to_json(), has_bytes)
        inputs = {"vocabulary": base, "words": self.words(state)}
        if sweep:
            shared = {key: value for key, value in settings["step"].items() if key != "size"}
            learning = {"step": shared, "sizes": sorted(sweep)}
            inputs["learned"] = self._add("learn", "Learning the sweep of", learning, inputs)
        job = self._add("train", "Training", settings, inputs)
        return replace(state, tokenizer=job, frequencies=None)

    def _vocab(self, settings: Vocab) -> Job:
        context = self.context
        paths = context.outside_results(
            [context.root / Path(settings.file).expanduser()], settings.file
        )
        found = fingerprints(paths, context.memory)
        return context.graph.add(
            "vocab",
            f"Reading {settings.file}",
            {"step": settings.model_dump(exclude_defaults=True), "sha256": found[0].sha256},
            context={"root": str(context.root)},
            watched=watched(found),
        )

    def _state(self, tokenizer: Job | None, front_end: Json, has_bytes: bool) -> State:
        job = self.context.graph.add("front_end", "Filing a front end", front_end)
        self.context.graph.build_now(job)
        return State(tokenizer or job, job, FrontEnd.from_json(front_end), has_bytes)

    def _add(self, stage: str, doing: str, settings: Json, inputs: dict[str, Job | None]) -> Job:
        gigabytes = self.text.word_gigabytes if self.text else 0
        return self.context.graph.add(
            stage, f"{doing} {self.name}", settings, inputs, gigabytes=gigabytes
        )


def _changes_words(settings: Subset, front_end: FrontEnd) -> bool:
    """Whether the subset can drop an added token that occurs, or split text anew."""
    if any(token.content in settings.drop_tokens for token in front_end.added):
        return True
    has_ordinary_added = any(not token.special for token in front_end.added)
    return settings.dropped == "replace" and (has_ordinary_added or not front_end.splits_words)
