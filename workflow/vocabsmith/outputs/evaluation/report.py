"""The model's loss on the console, in summary.csv and in a sweep's charts."""

from functools import cached_property

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.evaluation.checks import loss_in_words
from vocabsmith.report.costs import by_corpus, on_corpus
from vocabsmith.report.sections import FeatureReport

_MEASURES = {
    "language modelling": "Change in bits per byte",
    "classification": "Changed answers",
    "tagging": "Changed tags",
    "embedding": "Nearest neighbours lost",
    "masked prediction": "Changed masked predictions",
    "question answering": "Changed answer spans",
    "ranking": "Swapped pairs in rankings",
    "generation": "Changed generated words",
}


class EvaluationReport(FeatureReport):
    @cached_property
    def corpora(self) -> dict[str, Json]:
        """The figures of each corpus on which a loss was measured."""
        found = by_corpus(self.metrics.get("evaluation", {}), self.metrics.get("corpus"))
        return {name: one for name, one in found.items() if "loss" in one}

    @property
    def pairs(self) -> dict[str, Json]:
        """The figures of each table of pairs."""
        return dict(self.metrics.get("evaluation", {}).get("pairs", {}))

    @property
    def worst_table(self) -> str | None:
        return _worst(self.pairs)

    @property
    def measure(self) -> str:
        """What the loss is, for the model's task."""
        return _MEASURES[self.metrics["evaluation"]["task"]]

    @property
    def worst(self) -> str | None:
        return _worst(self.corpora)

    def in_words(self, name: str) -> str:
        """Describe the loss on a corpus or a table of pairs."""
        return loss_in_words((self.pairs | self.corpora)[name])

    def model_facts(self) -> Json:
        if not (worst := self.worst):
            return {}
        return {"cost": f"{on_corpus(worst, self.corpora)}, {self.in_words(worst)}"}

    def console_lines(self, model: Json) -> list[str]:
        return [f"Pairs: on {name}, {self.in_words(name)}." for name in self.pairs]

    def columns(self, corpus: str, model: Json) -> Json:
        found = self.corpora.get(corpus, {})
        loss, table = found.get("loss", {}), self.pairs.get(self.worst_table or "", {})
        return {
            "model_measure": self.measure if loss else None,
            "model_loss": loss.get("value"),
            "model_loss_low": loss.get("low"),
            "model_loss_high": loss.get("high"),
            "similarity": found.get("similarity", {}).get("mean"),
            "neighbours_kept": found.get("neighbours", {}).get("kept"),
            "pairs_base": table.get("base"),
            "pairs_result": table.get("result"),
            "pairs_loss": table.get("loss", {}).get("value"),
        }

    def sweep_measures(self) -> dict[str, dict[str, Json]]:
        measures = {"Loss on pairs": self.pairs} | (
            {self.measure: self.corpora} if self.corpora else {}
        )
        return {
            label: {name: found["loss"] for name, found in figures.items()}
            for label, figures in measures.items()
            if figures
        }


def _worst(figures: dict[str, Json]) -> str | None:
    return max(figures, key=lambda name: figures[name]["loss"]["value"], default=None)
