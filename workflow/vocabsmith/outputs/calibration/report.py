"""What tuning changes about the model that the report describes."""

from vocabsmith.jsonfiles import Json
from vocabsmith.report.sections import FeatureReport


class CalibrationReport(FeatureReport):
    def model_facts(self) -> Json:
        found = self.metrics.get("calibration", {})
        # A head that is untied makes the model larger.
        facts = {
            key: self.metrics["weights"][key] | {"result": found[key]["result"]}
            for key in ("parameters", "file_bytes")
            if key in found
        }
        return facts | ({"tuned": found["tune"]} if found.get("kept") else {})
