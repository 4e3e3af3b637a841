"""A `Vocabulary` to a folder that `tokenizers` and both majors of transformers load alike."""

import json
from pathlib import Path

from vocabsmith.jsonfiles import Json, write_json
from vocabsmith.vocabulary.roles import GENERIC_CLASS
from vocabsmith.vocabulary.vocabulary import Vocabulary


def save_vocabulary(vocabulary: Vocabulary, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    spec = json.dumps(vocabulary.to_spec(), ensure_ascii=False, separators=(",", ":"))
    (folder / "tokenizer.json").write_bytes(spec.encode())
    write_json(folder / "tokenizer_config.json", _transformers_config(vocabulary))
    if vocabulary.dropped_ids:
        (folder / "dropped_ids.json").write_text(json.dumps(vocabulary.dropped_ids))


def _transformers_config(vocabulary: Vocabulary) -> Json:
    # A named class would rebuild the pipeline from its own defaults, whatever the file says.
    config = {"clean_up_tokenization_spaces": False, **vocabulary.config}
    config["tokenizer_class"] = GENERIC_CLASS
    # transformers 4 overwrites this pre-tokenizer setting from the config.
    if "add_prefix_space" in (vocabulary.pre_tokenizer or {}):
        config["add_prefix_space"] = (vocabulary.pre_tokenizer or {})["add_prefix_space"]
    return dict(sorted(config.items()))
