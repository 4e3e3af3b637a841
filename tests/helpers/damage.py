"""Saved tokenizers, edited by hand."""

import json
import shutil

from tokenizers import Tokenizer

from helpers.families import small_tokenizer
from helpers.real_tokenizers import real_folder
from vocabsmith.tokenizer.files import save_tokenizer


def spec_of(folder):
    return json.loads((folder / "tokenizer.json").read_bytes())


def edited(folder, edit=None):
    """`edit` takes the content of tokenizer.json, and its model."""
    spec = spec_of(folder)
    if edit:
        edit(spec, spec["model"])
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    return folder


def small(folder, family, edit=None, *, config=None, rows=None):
    """Without a `config`, there is no tokenizer_config.json, which saves loading transformers."""
    save_tokenizer(small_tokenizer(family), folder)
    file = folder / "tokenizer_config.json"
    if config is None:
        file.unlink()
    else:
        file.write_text(json.dumps(json.loads(file.read_text()) | config))
    if rows:
        (folder / "config.json").write_text(json.dumps({"vocab_size": rows}))
    return edited(folder, edit)


def published(folder, name, edit=None):
    folder.mkdir()
    for file in ("tokenizer.json", "tokenizer_config.json", "config.json"):
        shutil.copyfile(real_folder(name) / file, folder / file)
    return edited(folder, edit)


def library(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    return tokenizer


def added(content, token_id, **flags):
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token_id, "content": content, **off, "special": True, **flags}
