"""The setting `adapters`."""

from typing import Annotated

from pydantic import AfterValidator

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Text, check_folder_names


class AdaptersEntry(Entry):
    adapters: Annotated[dict[Text, Text], AfterValidator(check_folder_names)] = {}
    """PEFT adapters of the base, each a folder or a Hub id under a name of your choice. Each is
    written to `adapters/NAME/`, to match the result's model. Needs `weights` and the extra
    `model`."""

    def check_output(self) -> None:
        if self.adapters and not self.needs_model:
            raise ValueError("adapters need a model to go with. Add weights: true.")
        if self.adapters and self.tuning == "model":
            raise ValueError(
                "tuning the whole model changes the weights that the adapters were trained on. "
                "Tune only rows, or remove adapters and train them again on the result."
            )
