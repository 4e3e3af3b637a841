"""What a model's card says of its origin: the base, and the base's licence."""

from pathlib import Path

from vocabsmith.jsonfiles import Json
from vocabsmith.model.files import CARD

TAG = "vocabsmith"
# Not the languages, metrics or datasets, which need not hold after an edit.
_INHERITED = ("license", "license_name", "license_link", "library_name", "pipeline_tag")


def card_metadata(source: Path, repository: str | None) -> Json:
    """`repository` is the Hub id of the model in `source`, if it has one."""
    from huggingface_hub.repocard import metadata_load
    from yaml import YAMLError

    try:
        stated = metadata_load(source / CARD) or {}
    except (OSError, ValueError, YAMLError):
        stated = {}
    metadata = {key: str(stated[key]) for key in _INHERITED if isinstance(stated.get(key), str)}
    # An earlier result of vocabsmith's is not on the Hub, but its own base may be.
    base = repository or (TAG in (stated.get("tags") or ()) and stated.get("base_model"))
    return {
        **({"base_model": base} if base else {}),
        "library_name": "transformers",
        **metadata,
        "tags": [TAG],
    }


def front_matter(metadata: Json) -> str:
    import yaml

    return f"---\n{yaml.safe_dump(metadata, allow_unicode=True, sort_keys=False)}---\n"
