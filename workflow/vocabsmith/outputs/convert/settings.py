"""The setting `convert`."""

from typing import Annotated

from pydantic import AfterValidator

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Text, check_folder_names


class ConvertEntry(Entry):
    convert: Annotated[dict[str, Text], AfterValidator(check_folder_names)] = {}
    """Datasets that were tokenized with the base, as `save_to_disk` folders or Parquet. Each is
    rewritten to the new ids, and saved under the name that you give it."""

    @property
    def has_id_columns(self) -> bool:
        return bool(self.convert)

    def check_output(self) -> None:
        self.require_base("convert")
        if self.convert and self.adopted:
            raise ValueError(
                f"convert cannot follow {self.chain[0].kind}, which splits all text anew. Make the "
                "dataset a corpus, and write it again with tokenize."
            )
