"""What config.json says about the kind of model, read without importing transformers."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeAlias

from vocabsmith.jsonfiles import Json

Pooling: TypeAlias = Literal["eos", "highest"]
"""How CLIP finds the end of a text: by its config's eos_token_id, or by the highest id."""

CAUSAL = "AutoModelForCausalLM"
_SPEECH = "AutoModelForSpeechSeq2Seq"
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
    # No auto class loads its projection.
    "CLIPTextModelWithProjection": "CLIPTextModelWithProjection",
}
_SEQUENCE_TO_SEQUENCE = ("ForConditionalGeneration", "LMHeadModel", "MTModel", "DecoderModel")
_LIKE_CLIP = ("clip", "clipseg", "groupvit", "xclip")
_ALWAYS_HIGHEST = ("owlvit", "owlv2")
# CLIP's first configs have this eos_token_id, and transformers takes it to mean the highest id.
OLD_EOS_ID = 2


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
    if name == "WhisperForConditionalGeneration":
        return _SPEECH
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
    writers = (CAUSAL, _SPEECH, "AutoModelForSeq2SeqLM", "AutoModelForImageTextToText")
    return auto_class(config) in writers


def is_whisper(config: Json) -> bool:
    return config.get("model_type") == "whisper"


def with_one_text_config(config: Json) -> Json:
    """Return the config without the older `text_config_dict`, which overrules `text_config`."""
    if not isinstance(overruling := config.get("text_config_dict"), dict):
        return config
    kind = {k: v for k, v in (config.get("text_config") or {}).items() if k == "model_type"}
    rest = {key: value for key, value in config.items() if key != "text_config_dict"}
    return rest | {"text_config": kind | overruling}


def clip_text_config(config: Json) -> Json:
    """Return the part of the config that describes the text encoder."""
    section = config.get("text_config")
    return section if isinstance(section, dict) else config


def pooling_of(config: Json) -> Pooling | None:
    """Return how the model finds the token whose state is a text's embedding, if it is a CLIP."""
    section = clip_text_config(config)
    family = str(section.get("model_type") or config.get("model_type")).removesuffix("_text_model")
    if family in _LIKE_CLIP:
        return "highest" if section.get("eos_token_id") == OLD_EOS_ID else "eos"
    return "highest" if family in _ALWAYS_HIGHEST else None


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
