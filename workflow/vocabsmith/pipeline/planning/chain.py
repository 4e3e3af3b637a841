"""The chain of steps as jobs: each of its values is the path that a job will write."""

import json
from dataclasses import dataclass
from typing import Any

import msgspec

from vocabsmith.config.step import StepSettings
from vocabsmith.config.step_item import StepItem
from vocabsmith.corpus import Part
from vocabsmith.jsonfiles import Json, serialized
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.code_versions import code_version
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.planning.corpora import PlannedCorpus
from vocabsmith.pipeline.planning.parallel import plan_parallel
from vocabsmith.pipeline.store import Fingerprint
from vocabsmith.reading.names import user_path
from vocabsmith.steps.chain import Applied, Chain
from vocabsmith.steps.step import InputName, Outline, Step, SweepStep
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.tokenizer import Tokenizer

_OUTPUTS = {"edited": "tokenizer", "front_end": "front_end.json", "outcome": "outcome.json"}


@dataclass(frozen=True)
class PlannedChain(Chain[str]):
    """Adds the jobs of one entry's steps, and of the counts that they need."""

    context: Context
    name: str
    corpus: PlannedCorpus | None = None

    def outline(self, tokenizer: str) -> Outline:
        def find_out() -> Any:
            return json.loads(serialized(Outline.of(self._load(tokenizer))))

        question = [tokenizer, code_version("steps.step")]
        return msgspec.convert(self.context.memory.recall("outline", question, find_out), Outline)

    def front_end(self, front_end: FrontEnd) -> str:
        graph, function = self.context.graph, "pipeline.planning.base_jobs.store_front_end"
        job = graph.add(function, "Storing a front end", {"content": front_end}, code=())
        graph.build_now(job, front_end="front_end.json")
        return job / "front_end.json"

    def words(self, front_end: str, part: Part) -> str | None:
        return self.corpus.words(front_end, part) if self.corpus else None

    def parallel(self) -> str | None:
        return plan_parallel(self.corpus) / "steering.json" if self.corpus else None

    def frequencies(self, tokenizer: str, words: str) -> str:
        inputs = {"tokenizer": tokenizer, "words": words}
        job = self._add("counting.jobs.count_tokens", "Counting tokens for", {}, inputs)
        return job / "frequencies.npy"

    def stored_ids(self, tokenizer: str) -> str | None:
        return self.corpus.stored_ids(tokenizer) if self.corpus else None

    def refuse(self, step: Step[Any], tokenizer: str) -> None:
        # Remembering a pass spares a rerun with nothing to do from loading the tokenizer.
        code = code_version(f"steps.{step.settings.kind}.step")
        question = [tokenizer, code, StepItem.of(step.settings), step.constraints]
        self.context.memory.recall("refusals", question, lambda: step.refuse(self._load(tokenizer)))

    def apply(
        self, step: Step[Any], tokenizer: str | None, given: dict[InputName, str | None]
    ) -> Applied[str]:
        context, kind = self.context, step.settings.kind
        inputs: dict[str, str | None] = {"tokenizer": tokenizer}
        inputs |= given.items()
        if self.corpus and (caution := step.caution(self.corpus.gigabytes)):
            context.notices.append(f"{self.name}: {caution}")
        code = ["steps.jobs", f"steps.{kind}.step"]
        if isinstance(step, SweepStep) and (sweep := self._sweep_of(step.settings)):
            settings = {"step": StepItem.of(sweep)}
            job = self._add(
                "steps.jobs.learn_sweep",
                "Learning the sweep of",
                settings,
                inputs,
                code=code,
            )
            inputs["learned"] = job / "learned.json"
        own = {"step": StepItem.of(step.settings), "constraints": step.constraints}
        details = {"context": {"root": context.root}, "user_files": self.user_files(step)}
        job = self._add(
            "steps.jobs.apply_step",
            step.title,
            own,
            inputs,
            rule=kind,
            code=code,
            **details,
        )
        if not job.inputs:
            context.graph.build_now(job, **_OUTPUTS)
        edited, front_end, outcome = (job / name for name in _OUTPUTS.values())
        return Applied(edited, front_end, job / "frequencies.npy", outcome)

    def user_files(self, step: Step[Any]) -> list[Fingerprint]:
        """Fingerprint the user's files that a step reads."""
        found = self.context.fingerprints
        return [found([step.root / user_path(name)], name)[0] for name in step.files().values()]

    def _sweep_of(self, settings: StepSettings) -> StepSettings | None:
        """Return the step as the config has it, if these settings are one value of its sweep."""
        written = self.context.config.as_written(self.name).chain
        return next((step for step in written if settings in map(step.at, step.sweep)), None)

    def _load(self, tokenizer: str) -> Tokenizer:
        from vocabsmith.tokenizer.loading import reload_tokenizer

        return reload_tokenizer(self.context.results.root / tokenizer)

    def _add(self, function: str, verb: str, settings: Json, inputs: Json, **details: Any) -> Job:
        gigabytes = self.corpus.word_gigabytes if self.corpus else 0
        title = f"{verb} {self.name}"
        return self.context.graph.add(
            function, title, settings, inputs, gigabytes=gigabytes, **details
        )
