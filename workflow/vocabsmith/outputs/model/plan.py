"""`weights`: the base's model with rows that match, checked, and perhaps tuned and measured."""

from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.checks.acceptance import accepting
from vocabsmith.checks.check import ReportPart
from vocabsmith.config.model import Calibrate, Evaluate
from vocabsmith.corpus.sample import Samples, read_samples, taking_turns
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_record
from vocabsmith.model.config_ids import refuse_uncalibratable, refuse_unsupported
from vocabsmith.outputs.calibration.memory import refuse_before_download
from vocabsmith.outputs.output import Materials, Output, Planned
from vocabsmith.pipeline.job import Job

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer

# Enough text for the tokens asked for, however well the tokenizer compresses it.
_BYTES_PER_TOKEN = 16
# Calibration is kept or not on a share of the unseen texts, which `evaluate` then leaves out.
_JUDGED_EVERY, _SPARED_EVERY = 4, 10
# Enough for the time that any task takes to evaluate.
_EXCERPTS, _TOKENS_PER_EXCERPT = 200, 1000


class Model(Output):
    def plan(self, materials: Materials) -> Planned:
        entry, source, planned = materials.entry, materials.model, Planned()
        if not (entry.weights and source):
            return planned
        refuse_unsupported(source.config, str(entry.base))
        if entry.evaluate and entry.evaluate.max_loss is not None:
            from vocabsmith.outputs.evaluation.tasks import unknown_task

            configs = materials.context.results.root / str(materials.origin.original)
            if reason := unknown_task(configs):
                raise VocabsmithError(
                    f"tokenizers.{materials.name}.evaluate.max_loss cannot be judged: {reason}"
                )

        def add(
            function: str,
            doing: str,
            place: list[str],
            own: Json,
            tokens: int = 0,
            /,
            **inputs: list[str],
        ) -> Job:
            is_writing = function == "write_model"
            shown = {"label": entry.base, "unfetched": source.others} if is_writing else {}
            job = materials.context.graph.add(
                f"outputs.model.plan.{function}",
                f"{doing} the model of {materials.name}",
                own,
                {**materials.tokenizers, "source": source.stored, **inputs},
                gigabytes=source.gigabytes,
                tokens=tokens,
                context={"source": source.folder, **shown},
                user_files=source.files,
                is_heavy=not is_writing,
            )
            planned.report_parts.append((place, job / "report_part.json"))
            return job

        declared = {"id_fields": materials.origin.id_fields}
        written = add(
            "write_model", "Writing", ["weights"], {"repository": source.repository, **declared}
        )
        model = [written / "model"]
        samples, measured = materials.samples("held_out", None), materials.measured
        if entry.calibrate:
            refuse_uncalibratable(source.config, str(entry.base))
            if entry.tunes_model and not materials.context.is_on_cluster:
                refuse_before_download(source.config, source.gigabytes * 1e9)
            size = max(entry.calibrate.tokens * _BYTES_PER_TOKEN, 10**6)
            unseen = [measured.paths[name] for name in measured.members.get(measured.own or "", [])]
            texts = {"samples": unseen, "training_samples": materials.samples("train", size)}
            own: Json = {"settings": entry.calibrate}
            tokens = round(entry.calibrate.tokens * (1 + entry.calibrate.replay))
            job = add(
                "calibrate_model", "Calibrating", ["calibration"], own, tokens, model=model, **texts
            )
            materials.made["untuned"], model = model[0], [job / "calibrated"]
        add(
            "check_model",
            "Checking",
            [],
            {"is_tuned": bool(entry.calibrate), "accepted": entry.checks.accept, **declared},
            model=model,
            untuned=[materials.made["untuned"]] if entry.tunes_model else [],
            samples=samples,
        )
        if entry.evaluate:
            own = {"settings": entry.evaluate, "members": measured.members, "corpus": measured.own}
            own["is_tuned"], files = bool(entry.calibrate), measured.files
            tokens = (entry.evaluate.excerpts or _EXCERPTS) * _TOKENS_PER_EXCERPT * len(files)
            add(
                "evaluate_model",
                "Evaluating",
                ["evaluation"],
                own,
                tokens,
                model=model,
                samples=files,
            )
        planned.published["model"] = materials.made["model"] = model[0]
        return planned


def write_model(
    source: Path,
    label: str,
    repository: str | None,
    id_fields: dict[str, bool],
    unfetched: list[str],
    base: Path,
    result: Path,
    model: Path,
    report_part: Path,
) -> None:
    from vocabsmith.outputs.model import weights

    figures = weights.write_model(
        source, *_tokenizers(base, result), model, label, repository, id_fields, unfetched
    )
    write_record(report_part, ReportPart.of(figures))


def calibrate_model(
    settings: Calibrate,
    source: Path,
    base: Path,
    result: Path,
    model: Path,
    training_samples: list[Path],
    samples: list[Path],
    calibrated: Path,
    report_part: Path,
) -> None:
    from vocabsmith.corpus.unseen import cut_into_passages
    from vocabsmith.outputs.calibration.calibrate import calibrate

    training = read_samples(training_samples)
    judged = taking_turns(read_samples([sample])[::_JUDGED_EVERY] for sample in samples)
    if not judged:
        # With nothing held out, it is judged on passages that it is not tuned on.
        passages = [passage for text in training for passage in cut_into_passages(text)]
        judged = passages[1::_SPARED_EVERY]
        training = list(filterfalse(set(judged).__contains__, passages))
    tokenizers = _tokenizers(base, result)
    figures = calibrate(model, *tokenizers, settings, training, judged, calibrated, source)
    write_record(report_part, ReportPart.of(figures))


def check_model(
    is_tuned: bool,
    accepted: list[str],
    id_fields: dict[str, bool],
    source: Path,
    base: Path,
    result: Path,
    model: Path,
    untuned: Path | None,
    samples: list[Path],
    report_part: Path,
) -> None:
    from vocabsmith.outputs.model.checks import model_folder_checks

    tokenizers, texts = _tokenizers(base, result), read_samples(samples)
    checks = model_folder_checks(
        source, model, *tokenizers, texts, is_tuned=is_tuned, untuned=untuned, declared=id_fields
    )
    write_record(report_part, accepting(ReportPart(checks), accepted))


def evaluate_model(
    settings: Evaluate,
    members: dict[str, list[str]],
    corpus: str | None,
    is_tuned: bool,
    source: Path,
    base: Path,
    result: Path,
    model: Path,
    samples: list[Path],
    report_part: Path,
) -> None:
    from vocabsmith.outputs.evaluation.checks import ENOUGH_EXCERPTS, quality_check
    from vocabsmith.outputs.evaluation.evaluate import evaluate

    texts, checks = Samples.read(members, samples, corpus), []
    for name in members[corpus] if corpus and is_tuned else ():
        del texts.texts[name][::_JUDGED_EVERY]
    before, after = _tokenizers(base, result)
    figures = evaluate(source, model, before, after, settings, texts)
    if settings.max_loss is not None:
        has_new_tokens = bool(after.ids.keys() - before.ids.keys()) and not after.dropped_ids
        limited = figures.get("corpora", {}) | ({corpus: figures} if corpus else {})
        enough = min(settings.excerpts or ENOUGH_EXCERPTS, ENOUGH_EXCERPTS)
        if not is_tuned and after.ids.keys() == before.ids.keys():
            enough = 0  # Only ids moved, which other checks show to cost nothing.
        checks.append(
            quality_check(limited, settings.max_loss, has_new_tokens=has_new_tokens, enough=enough)
        )
    write_record(report_part, ReportPart.of(figures, *checks))


def _tokenizers(base: Path, result: Path) -> tuple["Tokenizer", "Tokenizer"]:
    from vocabsmith.tokenizer.loading import reload_tokenizer

    return reload_tokenizer(base), reload_tokenizer(result)
