"""Refuse `export.tiktoken` after `reorder`, before the new order is known."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.export.plan import ExportPlan
from vocabsmith.tokenizer.tokenizer import Tokenizer


class TiktokenPlan(ExportPlan):
    def judge(self, preview: Tokenizer, ancestor: Tokenizer | None) -> None:
        if any(step.kind == "reorder" for step in self.result.lineage.steps_since_ancestor):
            others = self.runtime.other_exports(preview, ancestor)
            raise VocabsmithError(
                "tiktoken merges in the order of the ids, so after reorder it would give other "
                f"tokens. Remove reorder{others and f', or export as {others}'}."
            )
