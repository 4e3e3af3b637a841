"""The code that loads a result with its adapter."""

import json

from vocabsmith.report.sections import FeatureReport


class AdaptersReport(FeatureReport):
    def loading_code(self, folder: str, code: str) -> str:
        if not (name := next(iter(self.metrics.get("adapters", ())), None)):
            return code
        place = json.dumps(f"{folder}/adapters/{name}", ensure_ascii=False)
        return f"{code}\nmodel.load_adapter({place})"
