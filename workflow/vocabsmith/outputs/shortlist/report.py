"""The shortlist's chart."""

from typing import TYPE_CHECKING

from vocabsmith.report.sections import FeatureReport

if TYPE_CHECKING:
    from markupsafe import Markup
    from matplotlib.axes import Axes


class ShortlistReport(FeatureReport):
    def chart(self, sample: str) -> "Markup":
        """Draw the coverage at each size. `sample` says what kind of text it was measured on."""
        from vocabsmith.report.drawing import COLOURS, draw, label_as_coverage

        shortlist = self.metrics["shortlist"]
        lines = (("training_coverage", "training", "base"), ("coverage", sample, "result"))

        def plot(axes: "Axes") -> None:
            for key, label, colour in lines:
                points = [(point["size"], point[key] or 0) for point in shortlist["by_size"]]
                axes.plot(*zip(*points, strict=True), color=COLOURS[colour], label=label)
            axes.plot(shortlist["size"], shortlist["coverage"] or 0, "o", color=COLOURS["result"])
            label_as_coverage(axes)

        return draw(plot, "Ids listed", "Tokens covered")
