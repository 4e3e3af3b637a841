"""Everything that is found out about a result by running it: checks, figures and examples."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from vocabsmith.checks.examples import boundary_examples
from vocabsmith.checks.findings import version_warnings
from vocabsmith.checks.loss_checks import unknown_rates
from vocabsmith.checks.metrics import compare
from vocabsmith.checks.reloading import own_class_verdict
from vocabsmith.checks.suite import Candidate, loses_text_on_purpose, probe_texts, run_checks
from vocabsmith.config.entry import Checks
from vocabsmith.config.subset import Subset
from vocabsmith.corpus.sample import taking_turns
from vocabsmith.jsonfiles import Json

_EXAMPLES = 3
_UNRUNNABLE = {"no_faults", "encodes"}


def assess(
    candidate: Candidate,
    samples: Mapping[str, Sequence[str]],
    settings: Checks,
    source_class: str | None = None,
) -> Json:
    """`samples` holds the held-out texts of each corpus."""
    texts = taking_turns(samples.values())
    checks = run_checks(candidate, texts, settings)
    found: Json = {
        "checks": list(map(asdict, checks)),
        "metrics": {},
        "examples": [],
        "lengths": {},
    }
    if any(check.passed is False and check.name in _UNRUNNABLE for check in checks):
        return found
    base, result = candidate.base, candidate.result
    metrics = compare(base, result, texts)
    if len(samples) > 1:
        metrics["corpora"] = {name: compare(base, result, part) for name, part in samples.items()}
    metrics["loss_was_asked_for"] = any(
        loses_text_on_purpose(candidate, e) for e in candidate.edits
    )
    for edit in candidate.edits:
        has_no_bytes = edit.before and not edit.before.tokenizer.byte_alphabet
        if isinstance(edit.settings, Subset) and edit.before and has_no_bytes and texts:
            metrics["new_unknowns"] = unknown_rates(edit.before, edit, texts)
    if source_class:
        metrics["own_class"] = own_class_verdict(
            source_class,
            result.folder,
            result.tokenizer,
            result.encoder,
            probe_texts(candidate, texts),
        )
    shown = texts[: max(_EXAMPLES, len(samples))] or [_sample_of_entries(candidate)]
    sides = {"base": base, "result": result}
    return found | {
        "metrics": metrics,
        "notes": list(map(str, version_warnings(result.tokenizer))),
        "examples": boundary_examples(base, result, shown),
        "lengths": {name: list(map(len, side.ids(texts))) for name, side in sides.items() if side},
    }


def _sample_of_entries(candidate: Candidate) -> str:
    """Something to show when there is no corpus."""
    if candidate.base is not None:
        return "The unhappiest cat sat in a café, and it's 1024 miles from home."
    tokenizer = candidate.result.tokenizer
    ids = [i for i, token in enumerate(tokenizer.tokens) if token not in tokenizer.added_tokens]
    return candidate.result.encoder.decode([ids[:12]])[0]
