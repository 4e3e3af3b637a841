"""How well a hand-written list covers the corpus."""

from vocabsmith.jsonfiles import Json
from vocabsmith.report.sections import FeatureReport, FinishedResult


class VocabReport(FeatureReport):
    def late_metrics(self, result: FinishedResult) -> Json:
        if not (result.is_closed and result.words):
            return {}
        from vocabsmith.steps.vocab.coverage import list_coverage

        return {"list_coverage": list_coverage(result.tokenizer, result.words.table())}
