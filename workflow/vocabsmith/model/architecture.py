"""What config.json says about the kind of model, read without importing transformers."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from vocabsmith.jsonfiles import Json

CAUSAL = "AutoModelForCausalLM"
_TEXT_SECTIONS = ("text_config", "llm_config", "language_config", "encoder", "decoder")
# The first ending that fits decides.
_AUTO_CLASSES = {
    "XLMWithLMHeadModel": "AutoModelForMaskedLM",
    "FlaubertWithLMHeadModel": "AutoModelForMaskedLM",
    "ForCausalLM": CAUSAL,
    "LMHeadModel": CAUSAL,
    "ForMaskedLM": "AutoModelForMaskedLM",
    "ForPreTraining": "AutoModelForPreTraining",
    "ForSequenceClassification": "AutoModelForSequenceClassification",
    "ForTokenClassification": "AutoModelForTokenClassification",
    "ForQuestionAnswering": "AutoModelForQuestionAnswering",
    "T5EncoderModel": "AutoModelForTextEncoding",
}
_SEQUENCE_TO_SEQUENCE = ("ForConditionalGeneration", "LMHeadModel", "MTModel", "DecoderModel")


def text_sections(config: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    """Yield the config and each part of it that describes text, with its dotted path."""
    yield path, config
    for name in _TEXT_SECTIONS:
        if isinstance(config.get(name), dict):
            yield from text_sections(config[name], f"{path}{name}.")


def architecture(config: Json) -> str:
    """Return the name of the class that saved the model, or else its type."""
    return str((config.get("architectures") or [config.get("model_type", "unknown")])[0])


def auto_class(config: Json) -> str:
    """Return the transformers class that loads all of the model, head included."""
    name = architecture(config)
    if name.endswith("ForConditionalGeneration") and "vision_config" in config:
        return "AutoModelForImageTextToText"
    if name.endswith("ForConditionalGeneration") or (
        config.get("is_encoder_decoder") and name.endswith(_SEQUENCE_TO_SEQUENCE)
    ):
        return "AutoModelForSeq2SeqLM"
    return next((auto for end, auto in _AUTO_CLASSES.items() if name.endswith(end)), "AutoModel")


def shape_of(config: Json) -> tuple[int, int, int]:
    """Return the model's width, layers and rows. Each is 0 if the config does not say."""

    def first(*names: str) -> int:
        section = config.get("text_config") or config
        return next((section[n] for n in names if isinstance(section.get(n), int)), 0)

    width = first("hidden_size", "n_embd", "d_model", "dim")
    layers = first("num_hidden_layers", "n_layer", "num_layers", "n_layers")
    return width, layers, first("vocab_size")


def generates(config: Json) -> bool:
    """Return whether the model writes text."""
    return auto_class(config) in (CAUSAL, "AutoModelForSeq2SeqLM", "AutoModelForImageTextToText")


def remote_classes(config: Json) -> list[str]:
    """Return the classes that the repository brings along and that transformers lacks."""
    wanted = {
        str(reference).rsplit(".", 1)[-1]
        for auto, reference in (config.get("auto_map") or {}).items()
        if auto == "AutoConfig" or auto.startswith("AutoModel")
    }
    package = find_spec("transformers")
    if wanted and package and package.origin:
        family = re.sub(r"\W", "_", str(config.get("model_type")))
        for path in (Path(package.origin).parent / "models" / family).glob("*.py"):
            wanted -= set(re.findall(r"^class (\w+)", path.read_text("utf-8"), re.MULTILINE))
    return sorted(wanted)


def estimated_gigabytes(config: Json) -> float:
    """Return the size of a transformer of this shape, at two bytes a parameter."""
    width, layers, rows = shape_of(config)
    return 2 * width * (14 * width * layers + 2 * rows) / 1e9
