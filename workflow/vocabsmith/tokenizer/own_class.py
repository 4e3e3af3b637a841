"""When a tokenizer is saved under its own transformers class, and not the generic one.

A named class rebuilds the pipeline whatever tokenizer.json says. So a tokenizer keeps one only for
its methods, such as NLLB's language switching, and only while it loads the files as they are.
"""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import SavedTokenizer, save_tokenizer
from vocabsmith.tokenizer.named_classes import (
    class_defaults,
    find_class,
    load_as,
    own_methods,
    quietly,
)
from vocabsmith.tokenizer.roles import CLASS_KEY, CLASS_SETTINGS, PLAIN_CLASSES
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LANGUAGE = re.compile(r"[a-z]{2,3}_[A-Z][A-Za-z]+|__\w+__")
_TEXTS = ("", " a  b ", "A\tb\r\n\n  c", "It's 1234.5, DON'T!", "cafe\u0301 ﬁ ½ É", "你好 🙂 мир")
_TOKENS_TRIED = 2000


def with_class_written_out(base: Tokenizer, saved: SavedTokenizer) -> Tokenizer:
    """Add the defaults of a base's class to its config, and the class if it is worth keeping."""
    name, base = base.source_class, _generic(base)
    model_type = None if CLASS_KEY in saved.config else saved.model_config.get("model_type")
    if name in PLAIN_CLASSES or not (name or model_type):
        return base
    if (named := find_class(name, model_type)) is None:
        return base
    config = dict(base.config)
    for key, default in class_defaults(named).items():
        if key not in saved.config:
            is_there = key in CLASS_SETTINGS or default in base.special_tokens
            config[key] = default if is_there else config.get(key)
    base = replace(base, config=config, source_class=named.__name__)
    if not own_methods(named):
        return base
    kept = replace(base, config={**config, CLASS_KEY: named.__name__})
    if hasattr(loaded := _loaded(kept), "src_lang") and hasattr(loaded, "backend_tokenizer"):
        # These frame a text by its language, whatever frame the file has stored.
        frame = json.loads(loaded.backend_tokenizer.to_str())["post_processor"]
        if loaded.get_vocab() == base.ids and loaded.src_lang in base.ids:
            base, kept = (replace(one, post_processor=frame) for one in (base, kept))
    return kept if _is_faithful(loaded, kept) else base


def keeping_class(before: Tokenizer | None, after: Tokenizer) -> Tokenizer:
    """Return `after`, with the generic class if its own no longer does what it did before."""
    if _is_faithful(loaded := _loaded(after), after):
        is_same = before is not None and before.config.get(CLASS_KEY) == after.config[CLASS_KEY]
        old = language_modes(_loaded(before), after) if before and is_same else {}
        if old.items() <= language_modes(loaded, after).items():
            return after
    return _generic(after)


def _generic(tokenizer: Tokenizer) -> Tokenizer:
    return replace(tokenizer, config={k: v for k, v in tokenizer.config.items() if k != CLASS_KEY})


def language_modes(loaded: Any, among: Tokenizer) -> dict[str, Any]:
    """Record how a loaded tokenizer frames a text in a few of the languages of `among`.

    The tokenizer is left set to the last of them.
    """

    def frame(**given: str) -> list[str]:
        return list(loaded.convert_ids_to_tokens(loaded(**given)["input_ids"]))

    modes: dict[str, Any] = {}
    if hasattr(loaded, "src_lang"):
        known = sorted(filter(_LANGUAGE.fullmatch, among.added_tokens & loaded.get_vocab().keys()))
        for token in known[:: len(known) // 4 + 1]:
            loaded.src_lang = loaded.tgt_lang = token
            modes[f"src_lang={token}"] = frame(text="")
            modes[f"tgt_lang={token}"] = frame(text_target="")
    if hasattr(loaded, "set_prefix_tokens"):
        # Whisper works these out from other tokens' ids.
        for language in (code for code in ("de", "fr", "su") if f"<|{code}|>" in among.ids):
            try:
                loaded.set_prefix_tokens(language=language, task="translate")
                modes[f"language={language}"] = frame(text="")
            except (TypeError, ValueError, OverflowError):
                modes[f"language={language}"] = None
        stamps = [t for t in ("<|0.00|>", "<|30.00|>") if t in among.ids]
        ids = loaded.convert_tokens_to_ids(stamps)
        with quietly():
            modes["timestamps"] = loaded.decode(ids, decode_with_timestamps=True)
    return modes


def _loaded(tokenizer: Tokenizer) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        save_tokenizer(tokenizer, Path(folder))
        try:
            return load_as("AutoTokenizer", Path(folder))
        except Exception:
            return None


def _is_faithful(loaded: Any, tokenizer: Tokenizer) -> bool:
    if not hasattr(loaded, "backend_tokenizer") or loaded.get_vocab() != tokenizer.ids:
        return False
    rebuilt = json.loads(loaded.backend_tokenizer.to_str())
    some = tokenizer.tokens[:: len(tokenizer) // _TOKENS_TRIED + 1]
    texts = [*_TEXTS, *(f"{tokenizer.readable(token)} 12" for token in some)]
    ours, theirs = Encoder.of(tokenizer), Encoder.from_spec(rebuilt)
    return rebuilt["model"]["type"] == tokenizer.family and (
        ours.encode(texts, template=True) == theirs.encode(texts, template=True)
    )
