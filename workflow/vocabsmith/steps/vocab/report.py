"""How well a hand-written list covers the corpus."""

from vocabsmith.jsonfiles import Json
from vocabsmith.report.sections import FeatureReport, Finished


class VocabReport(FeatureReport):
    def late_metrics(self, result: Finished) -> Json:
        if not (result.is_closed and result.words):
            return {}
        from vocabsmith.steps.vocab.checks import list_coverage

        return {"list_coverage": list_coverage(result.tokenizer, result.words.table())}
