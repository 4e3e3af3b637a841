"""Which runtimes can run a result, whether or not it was exported."""

from collections.abc import Collection

from vocabsmith import features
from vocabsmith.checks.findings import version_warnings
from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export.runtime import FileRuntime, Runtime, file_runtimes, runtime_of
from vocabsmith.report.sections import FeatureReport, FinishedResult
from vocabsmith.tokenizer.tokenizer import Tokenizer


class _Tokenizers1(Runtime):
    name = "tokenizers 1.0"

    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        reason = f"it does not load a byte-level {tokenizer.family} model"
        return reason if any(version_warnings(tokenizer)) else None


def runtime_rows(
    result: Tokenizer, base: Tokenizer | None, exported: Collection[str] = ()
) -> list[Json]:
    """Return `metrics.runtimes`. `exported` has the settings of the exports that were written."""

    def row(runtime: Runtime) -> Json:
        setting = runtime.setting if isinstance(runtime, FileRuntime) else None
        if setting in exported:
            status, reason = "exported", None
        else:
            reason = runtime.refusal(result, base) if setting else runtime.obstacle(result)
            status = "differs" if reason else "needs_export" if setting else "works"
        return {
            "runtime": runtime.name,
            "status": status,
            "reason": reason,
            "exceptions": [] if reason else [caveat.where for caveat in runtime.caveats(result)],
            "export": setting,
        }

    others = (one for one in map(runtime_of, features.RUNTIMES) if not isinstance(one, FileRuntime))
    return [row(runtime) for runtime in (_Tokenizers1(), *others, *file_runtimes())]


class ExportReport(FeatureReport):
    def late_metrics(self, result: FinishedResult) -> Json:
        # Without figures, the tokenizer does not run anywhere.
        if "result" not in self.metrics:
            return {}
        exported = self.metrics.get("exports", ())
        return {"runtimes": runtime_rows(result.tokenizer, result.ancestor, exported)}

    def model_runs_in(self, setting: str) -> str | None:
        return runtime_of(setting).model_runs_in
