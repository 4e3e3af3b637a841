"""Which runtimes can run a result, whether or not it was exported."""

from dataclasses import asdict

from vocabsmith.jsonfiles import Json
from vocabsmith.report.sections import FeatureReport, FinishedResult


class ExportReport(FeatureReport):
    def late_metrics(self, result: FinishedResult) -> Json:
        from vocabsmith.outputs.export.table import verdicts

        # Without figures, the tokenizer does not run anywhere.
        if "result" not in self.metrics:
            return {}
        found = verdicts(result.tokenizer, result.ancestor, self.metrics.get("exports", ()))
        return {"runtimes": list(map(asdict, found))}
