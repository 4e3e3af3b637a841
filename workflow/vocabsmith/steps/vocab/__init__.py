"""The `vocab` step: a tokenizer from a hand-written list."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vocabsmith.config.vocab import Vocab
from vocabsmith.reading.names import user_path
from vocabsmith.steps.step import Counts, Outcome, Step
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.checks.check import Check
    from vocabsmith.checks.request import Reading
    from vocabsmith.checks.subject import Edit, Probes


class VocabStep(Step[Vocab]):
    doing = "Reading the list of"
    closes_vocabulary = True

    def files(self) -> dict[str, str]:
        return {"vocabulary": self.settings.file}

    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        from vocabsmith.steps.vocab.edit import vocab

        return vocab(self.settings, self.root)

    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        from vocabsmith.steps.vocab.checks import list_checks

        after = edit.after
        yield from list_checks(after.tokenizer, edit.reasons, self.settings.split, after.encoder)

    def readings(self, edit: "Edit") -> Iterator["Reading"]:
        from vocabsmith.checks.request import special_readings
        from vocabsmith.steps.vocab.request import id_readings

        asked, found = self.settings, edit.after.tokenizer.unknown
        if asked.unknown:
            yield "unknown", found == asked.unknown, f"it is {found!r}"
        yield from special_readings(edit.after, asked.special_tokens, asked.roles, asked.template)
        yield from id_readings(edit, self.root / user_path(asked.file))

    def loses_text(self, edit: "Edit") -> bool:
        return True
