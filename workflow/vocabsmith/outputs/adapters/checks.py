"""The check that an adapted result computes what the adapted base did."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vocabsmith.checks.check import Check
from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.checkpoint import FLOAT_TYPES, Checkpoint
from vocabsmith.model.loading import load_model
from vocabsmith.outputs.adapters.adapter import CONFIG, WEIGHTS, layer_of
from vocabsmith.outputs.model.logit_checks import logits_check
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LOADERS = {
    "CAUSAL_LM": "AutoModelForCausalLM",
    "SEQ_2_SEQ_LM": "AutoModelForSeq2SeqLM",
    "SEQ_CLS": "AutoModelForSequenceClassification",
    "TOKEN_CLS": "AutoModelForTokenClassification",
    "QUESTION_ANS": "AutoModelForQuestionAnswering",
    "FEATURE_EXTRACTION": "AutoModel",
}
_HEADS = ("classifier", "score", "classifier.out_proj", "classification_head.out_proj")


def adapter_check(
    name: str,
    adapters: tuple[Path, Path],
    models: tuple[Path, Path],
    tokenizers: tuple[Tokenizer, Tokenizer],
    texts: list[str],
) -> Check:
    """Load both adapters with PEFT, each on its model, and compare them on surviving ids.

    In each pair, the base's comes first.
    """
    folders = dict(zip(models, adapters, strict=True))

    def load(model: Path) -> Any:
        return _adapted(model, folders[model], like=models[0])

    check = logits_check(*models, *tokenizers, texts, load)
    if check.passed and (stray := _not_finite(adapters[1]) - _not_finite(adapters[0])):
        check = Check.failure(check.name, check.samples, f"{min(stray)} is not finite.")
    detail = f"With the adapter {name}: {check.detail}"
    if check.passed is None:
        return Check.not_run("adapter_logits", detail, is_required=True)
    return replace(check, name="adapter_logits", detail=detail)


def _adapted(model: Path, adapter: Path, *, like: Path) -> Any:
    """Load a model in the class that the adapter was trained in, with the adapter on it."""
    from peft import PeftConfig, get_peft_model

    config = read_json(adapter / CONFIG)
    saved_in = (config.get("auto_mapping") or {}).get("base_model_class")
    loader = _LOADERS.get(config.get("task_type") or "", saved_in)
    plain = load_model(model, like=like, loader=loader, **_head_settings(adapter))
    try:
        with warnings.catch_warnings(action="ignore"):
            settings = PeftConfig.from_pretrained(str(adapter))
            # A prompt's first values would be made from text, and are replaced anyway.
            settings.inference_mode = True
            adapted = get_peft_model(plain, settings)
            loaded = adapted.load_adapter(str(adapter), adapted.active_adapter)
    except (KeyError, IndexError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise VocabsmithError(f"PEFT cannot load the adapter: {one_line(error)[:300]}") from None
    # PEFT only warns of these, and goes on with part of the adapter.
    if strays := [*loaded.unexpected_keys, *loaded.missing_keys]:
        raise VocabsmithError(f"The adapter and its model do not agree on {strays[0]}.")
    return adapted.eval()


def _head_settings(adapter: Path) -> Json:
    """Return the number of labels of a head that the adapter brings along."""
    tensors = Checkpoint.of_file(adapter / WEIGHTS, str(adapter)).tensors
    heads = (one for one in tensors if layer_of(one) in [(head, "weight") for head in _HEADS])
    return next(
        ({"num_labels": one.shape[0], "ignore_mismatched_sizes": True} for one in heads), {}
    )


def _not_finite(adapter: Path) -> set[str]:
    tensors = Checkpoint.of_file(adapter / WEIGHTS, str(adapter)).tensors
    return {t.name for t in tensors if t.dtype in FLOAT_TYPES and not np.isfinite(t.read()).all()}
