"""Make a tokenizer from a hand-written list."""

from vocabsmith.steps.step import Outcome, Step, StepInputs
from vocabsmith.steps.vocab.settings import Vocab
from vocabsmith.tokenizer.tokenizer import Tokenizer


class VocabStep(Step[Vocab]):
    title = "Reading the list of"

    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        from vocabsmith.steps.vocab.edit import vocab

        return vocab(self.settings, self.root)

    def files(self) -> dict[str, str]:
        return {"vocabulary": self.settings.file}
