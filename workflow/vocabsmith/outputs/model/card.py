"""What a model's card says of its origin: the base, and the base's licence."""

from pathlib import Path
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.model.files import CARD

TAG = "vocabsmith"
# Not the languages, metrics or datasets, which need not hold after an edit.
_INHERITED = (
    *("license", "license_name", "license_link", "license_details"),
    *("library_name", "pipeline_tag", "tags"),
)
# These name files that the result does not have.
_FORMAT_TAGS = ("pytorch", "tf", "jax", "rust", "tflite", "coreml", "onnx", "openvino", "gguf")


def card_metadata(source: Path, repository: str | None) -> Json:
    """Return the front matter of a new card. `repository` is the Hub id of the base, if any."""
    from huggingface_hub.repocard import metadata_load
    from yaml import YAMLError

    try:
        stated = metadata_load(source / CARD) or {}
    except (OSError, ValueError, YAMLError):
        stated = {}
    metadata = {key: stated[key] for key in _INHERITED if _texts(stated.get(key))}
    metadata |= {key: _texts(held) for key, held in metadata.items() if isinstance(held, list)}
    tags = [tag for tag in _texts(metadata.pop("tags", None)) if tag.lower() not in _FORMAT_TAGS]
    # An earlier result of vocabsmith's is not on the Hub, but its own base may be.
    base = repository or (TAG in tags and stated.get("base_model"))
    return {
        **({"base_model": base} if base else {}),
        "library_name": "transformers",
        **metadata,
        "tags": list(dict.fromkeys([*tags, TAG])),
    }


def licences_of(metadata: Json) -> list[str]:
    """Return a card's licences. One that the Hub does not know is `other`, with its name apart."""
    names = _texts(metadata.get("license_name"))
    return [
        names[0] if one == "other" and names else one for one in _texts(metadata.get("license"))
    ]


def _texts(value: Any) -> list[str]:
    """Return the texts of a field, which may hold one value or a list."""
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def front_matter(metadata: Json) -> str:
    import yaml

    return f"---\n{yaml.safe_dump(metadata, allow_unicode=True, sort_keys=False)}---\n"
