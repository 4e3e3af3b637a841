"""Plan what follows a tokenizer: its model and its datasets."""

from pathlib import Path

from vocabsmith.cache.job import Job
from vocabsmith.config.entry import Entry
from vocabsmith.conversion.sources import dataset_files
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.bases import SourceModel
from vocabsmith.planning.context import Context
from vocabsmith.planning.corpora import Text
from vocabsmith.planning.fingerprints import fingerprints, watched
from vocabsmith.planning.graph import Inputs

# Enough text for the tokens asked for, however well the tokenizer compresses it.
_BYTES_PER_TOKEN = 16


def plan_model(
    context: Context,
    name: str,
    entry: Entry,
    source: SourceModel,
    tokenizers: dict[str, Job | None],
    text: Text | None,
    samples: list[Job],
) -> dict[str, Job]:
    """By role. `model` is the one to publish."""

    def add(stage: str, doing: str, settings: Json, inputs: Inputs) -> Job:
        return context.graph.add(
            stage,
            f"{doing} the model of {name}",
            {**settings, "source": source.hashes},
            {**tokenizers, "source": source.job, **inputs},
            gigabytes=source.gigabytes,
            context={"source": str(source.folder), "label": entry.base},
            watched=watched(source.files),
        )

    jobs = {"weights": (model := add("weights", "Writing", {}, {}))}
    if entry.calibrate and text:
        training = text.samples("train", max(entry.calibrate.tokens * _BYTES_PER_TOKEN, 10**6))
        inputs: Inputs = {"model": model, "samples": samples, "training_samples": training}
        settings = {"calibrate": entry.calibrate.model_dump()}
        jobs["calibration"] = model = add("calibrate", "Calibrating", settings, inputs)
    inputs = {"model": model, "samples": samples}
    jobs["model_checks"] = add("check_model", "Checking", {}, inputs)
    if entry.evaluate:
        settings = {"evaluate": entry.evaluate.model_dump()}
        jobs["evaluation"] = add("evaluate", "Evaluating", settings, inputs)
    return {**jobs, "model": model}


def plan_conversion(
    context: Context, entry: Entry, dataset: str, tokenizers: dict[str, Job | None]
) -> Job:
    path = context.root / Path(dataset).expanduser()
    found = fingerprints(context.outside_results(dataset_files(path), dataset), context.memory)
    return context.graph.add(
        "convert",
        f"Converting {dataset}",
        {
            "path": str(path),
            "sha256": {str(file.path): file.sha256 for file in found},
            "same_split": all(step.reorder for step in entry.steps),
        },
        tokenizers,
        gigabytes=sum(file.stamp[0] for file in found) / 1e9,
        watched=watched(found),
    )
