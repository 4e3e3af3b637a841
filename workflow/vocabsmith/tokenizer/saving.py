"""A `Tokenizer` to a folder that `tokenizers` and both majors of transformers load alike."""

import json
from pathlib import Path

from vocabsmith.jsonfiles import Json, write_json
from vocabsmith.tokenizer.roles import GENERIC_CLASS
from vocabsmith.tokenizer.tokenizer import Tokenizer


def save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    spec = json.dumps(tokenizer.to_spec(), ensure_ascii=False, separators=(",", ":"))
    (folder / "tokenizer.json").write_bytes(spec.encode())
    write_json(folder / "tokenizer_config.json", _transformers_config(tokenizer))
    if tokenizer.dropped_ids:
        (folder / "dropped_ids.json").write_text(json.dumps(tokenizer.dropped_ids))


def _transformers_config(tokenizer: Tokenizer) -> Json:
    # A named class would rebuild the pipeline from its own defaults, whatever the file says.
    config = {"clean_up_tokenization_spaces": False, **tokenizer.config}
    config["tokenizer_class"] = GENERIC_CLASS
    # transformers overwrites these parts of the file from the config, or from a class's defaults.
    normalizer, pre_tokenizer = tokenizer.normalizer or {}, tokenizer.pre_tokenizer or {}
    if "add_prefix_space" in pre_tokenizer:
        config["add_prefix_space"] = pre_tokenizer["add_prefix_space"]
    if normalizer.get("type") == "BertNormalizer":
        config["do_lower_case"] = normalizer["lowercase"]
        config["strip_accents"] = normalizer["strip_accents"]
        config["tokenize_chinese_chars"] = normalizer["handle_chinese_chars"]
    return dict(sorted(config.items()))
