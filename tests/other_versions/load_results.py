"""Runs where vocabsmith is not installed, with another version of one library."""

import json
import sys
from importlib.metadata import version
from pathlib import Path


def with_transformers(folder, texts):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    return len(tokenizer), tokenizer(texts)["input_ids"]


def with_tokenizers(folder, texts):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    rows = [list(tokenizer.encode(text, padding=None, truncation=None).ids) for text in texts]
    return len(set(tokenizer.get_vocab().values())), rows


def differences(load, folder):
    """None for a result that is refused, just as its report says that it will be."""
    expected = json.loads((folder / "expected.json").read_text())
    try:
        size, rows = load(folder, expected["texts"])
    except Exception as error:
        is_announced = load is with_tokenizers and expected["warned"]
        return None if is_announced and "needs a BPE model" in str(error) else [repr(error)]
    if load is with_tokenizers and expected["warned"]:
        return ["it loads, though its report says that it will not"]
    pairs = zip(expected["texts"], rows, expected["ids"], strict=True)
    found = [f"{text[:40]!r}: {row[:12]}, not {ids[:12]}" for text, row, ids in pairs if row != ids]
    return found + [f"{size} tokens, not {expected['size']}"] * (size != expected["size"])


if __name__ == "__main__":
    library, folders = (
        sys.argv[1],
        sorted(p.parent for p in Path(sys.argv[2]).glob("*/expected.json")),
    )
    load = {"transformers": with_transformers, "tokenizers": with_tokenizers}[library]
    outcomes = {folder.name: differences(load, folder) for folder in folders}
    for name, found in outcomes.items():
        if found != []:
            print(f"{name}: {found[:3] if found else 'refused, as its report warns'}")
    same = list(outcomes.values()).count([])
    print(f"{library} {version(library)} gives the same ids for {same} of {len(folders)} results.")
    sys.exit(any(outcomes.values()) or not same)
