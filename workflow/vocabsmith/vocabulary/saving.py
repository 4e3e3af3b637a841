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
    # transformers overwrites these parts of the file from the config, or from a class's defaults.
    normalizer, pre_tokenizer = vocabulary.normalizer or {}, vocabulary.pre_tokenizer or {}
    if "add_prefix_space" in pre_tokenizer:
        config["add_prefix_space"] = pre_tokenizer["add_prefix_space"]
    if normalizer.get("type") == "BertNormalizer":
        config["do_lower_case"] = normalizer["lowercase"]
        config["strip_accents"] = normalizer["strip_accents"]
        config["tokenize_chinese_chars"] = normalizer["handle_chinese_chars"]
    return dict(sorted(config.items()))
