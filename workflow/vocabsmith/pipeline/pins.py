"""A result's lock.yaml: its config alone, with a pin for each input."""

from collections.abc import Iterator
from typing import Any

from vocabsmith.config.root import Config
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.manifests import lineage

LOCK = "lock.yaml"
PINNED_LIBRARIES = ("vocabsmith", "tokenizers", "transformers")


def locked_config(config: Config, name: str, inputs: Json) -> Json:
    """Return the config of one result and the entries that it needs, without its pins.

    `inputs` are those of its manifest. Globs and folders become the files that they stood for.
    """
    names, corpora = [name], {}
    for one in names:
        names += filter(None, (config.parent_of(one), config.adopted_entry(one)))
    found = {key: record for part in lineage(inputs) for key, record in part["corpora"].items()}
    for key in sorted(
        {*found, *(key for one in names for key in config.entries[one].corpus_names)}
    ):
        corpus = corpora[key] = config.corpora[key].model_dump(
            mode="json", exclude_defaults=True, exclude={"sha256", "shard_mb"}
        )
        if "files" in corpus:
            corpus["files"] = [file.get("path") or file["url"] for file in found[key]["files"]]
    entries = {one: config.entries[one] for one in reversed(names)}
    dumped = {
        key: one.model_dump(mode="json", exclude_defaults=True) for key, one in entries.items()
    }
    return {"corpora": corpora, "tokenizers": dumped}


def pins_of(inputs: Any, libraries: Json) -> dict[str, str]:
    """Return the commit, hash or version of everything in a manifest, by its name.

    A file whose hash a job has yet to find has an empty pin.
    """
    pins = {library: str(libraries[library]) for library in PINNED_LIBRARIES}
    for name, value in _pins(inputs):
        # Two things of one name, such as URLs that differ only in their queries, match no pin.
        pins[name] = value if pins.get(name, value) == value else f"{pins[name]} {value}"
    return pins


def require_pinned(wanted: dict[str, str], found: dict[str, str]) -> None:
    """Raise if the inputs are not those of a config's `pins`. A download checks its own."""
    for name in [*found, *wanted]:
        if name in wanted and found.get(name) in ("", wanted[name]):
            continue
        if name in PINNED_LIBRARIES and name not in wanted:
            continue
        if name in PINNED_LIBRARIES:
            raise VocabsmithError(
                f"pins: the result was made with {name} {wanted[name]}, and this is {found[name]}. "
                f"Install that version, or remove the line `{name}` and accept other bytes."
            )
        state = "is new" if name not in wanted else "has changed" if name in found else "is gone"
        raise VocabsmithError(
            f"pins: {name} {state}, so the result would not be the same. Restore the inputs, or "
            "remove `pins` to use them as they are."
        )


def _pins(record: Any) -> Iterator[tuple[str, str]]:
    if isinstance(record, list):
        yield from (pin for item in record for pin in _pins(item))
    if not isinstance(record, dict):
        return
    if isinstance(record.get("entry"), str):
        yield from _pins(record.get("inputs"))
    elif isinstance(record.get("commit"), str):
        yield record.get("repository") or record["dataset"], record["commit"]
    elif isinstance(record.get("builtin"), str):
        yield record["builtin"], record["fingerprint"]
    elif isinstance(place := record.get("path") or record.get("url"), str):
        hashes = record.get("sha256", "")
        if isinstance(hashes, dict):
            yield from ((f"{name} of {place}", value) for name, value in hashes.items())
        else:
            yield place, hashes
    else:
        for name, value in record.items():
            yield from [(name, value)] if isinstance(value, str) else _pins(value)
