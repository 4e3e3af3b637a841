"""A model's config.json and generation_config.json, read in full and renumbered."""

import copy
import json
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Self

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.model.architecture import generates, text_sections, with_one_text_config
from vocabsmith.model.computed_ids import misread_ids, require_whisper_tokens
from vocabsmith.model.config_ids import fixed_tokens, size_fields, stated_rows
from vocabsmith.model.files import CONFIG, GENERATION_CONFIG
from vocabsmith.model.id_fields import Declared, IdField, id_fields, is_id_key, unfamiliar_fields
from vocabsmith.model.role_ids import changed_roles, stop_ids, stops_of, write_roles
from vocabsmith.model.stored_ids import lost_token, require_decided
from vocabsmith.tokenizer.faults import and_more
from vocabsmith.tokenizer.id_map import NO_ID, new_names, result_ids
from vocabsmith.tokenizer.private import shareable
from vocabsmith.tokenizer.renaming import renamed_in
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Configs:
    """A model's two config files."""

    model: Json
    """config.json, with the ids and sizes that it left to its class written out."""
    generation: Json
    """generation_config.json; empty if there is none."""
    implied: frozenset[str]
    """The fields of `model` that came from its class."""
    tied: bool
    """Whether the head shares the embeddings' weights."""
    declared: Declared

    @classmethod
    def read(cls, folder: Path, label: str, declared: Declared | None = None) -> Self:
        """Read both files, and write out each id and size that they leave to their class."""
        model = with_one_text_config(shareable(read_json(folder / CONFIG)))
        whole = _as_loaded(folder, label)
        loaded = dict(text_sections(whole))
        implied = set()
        for path, section in text_sections(model):
            for key, value in sorted(loaded.get(path, {}).items()):
                stated = key in section or value is None
                if not stated and (is_id_key(key) or key == "vocab_size"):
                    section[key] = value
                    implied.add(path + key)
        for field in (*id_fields(whole, declared), *unfamiliar_fields(whole, declared)):
            keys = field.name.split(".")[:-1]
            section = reduce(_part, keys, model)
            if section and field.key not in section:
                section[field.key] = field.value
                implied.add(field.name)
        has_generation = (folder / GENERATION_CONFIG).is_file()
        generation = shareable(read_json(folder / GENERATION_CONFIG)) if has_generation else {}
        tied = bool(loaded[""].get("tie_word_embeddings"))
        return cls(model, generation, frozenset(implied), tied, declared or {})

    def rows(self, label: str) -> int:
        """Return the model's vocab_size."""
        if not (stated := stated_rows(self.model)):
            raise VocabsmithError(
                f"The {CONFIG} of {label} has no vocab_size, so the model does not seem to read "
                "tokens. Use a text model as the base, or remove weights: true."
            )
        return int(stated[0])

    def fields(self) -> list[tuple[str, IdField]]:
        """Return every field that holds ids, as (file name, field)."""
        files = {CONFIG: self.model, GENERATION_CONFIG: self.generation}
        return [
            (name, field)
            for name, config in files.items()
            for field in id_fields(config, self.declared)
        ]

    def write(self, folder: Path) -> None:
        write_json(folder / CONFIG, self.model)
        if self.generation:
            write_json(folder / GENERATION_CONFIG, self.generation)


def renumbered(
    configs: Configs, base: Tokenizer, result: Tokenizer, rows: int, label: str
) -> tuple[Configs, list[str]]:
    """Return the configs for a model of `rows` rows over `result`, and notes on what changed."""
    _require_fixed_ids(configs.model, base, result, label)
    require_whisper_tokens(configs.model, base, result, label)
    for file, config in {CONFIG: configs.model, GENERATION_CONFIG: configs.generation}.items():
        require_decided(config, file, base, result, configs.declared)
    edited, notes = copy.deepcopy(configs), []
    moved = result_ids(base, result).tolist()
    same_table = rows == configs.rows(label)

    def new_id(old: int) -> int | None:
        if old >= len(base):
            return old if same_table and old >= len(result) else None
        return None if moved[old] == NO_ID else moved[old]

    roles = changed_roles(base, result)
    for file, field in edited.fields():
        if field.key in roles:
            field.renumber(new_id)
            continue
        lost = [old for old in field.ids if new_id(old) is None]
        for old in [] if field.optional else lost:
            if old < len(base) and not (file == CONFIG and field.name in configs.implied):
                raise lost_token(field, file, base, old)
            notes.append(f"{field.name} in {file} no longer holds {old}, which names no token.")
        field.renumber(new_id)
    names = new_names(base, result)
    for config, key in (
        (edited.model, "task_specific_params"),
        (edited.generation, "stop_strings"),
    ):
        config |= renamed_in({key: config[key]}, names) if key in config else {}
    if isinstance(languages := edited.generation.get("lang_to_id"), dict):
        edited.generation["lang_to_id"] = {names.get(t, t): i for t, i in languages.items()}
    write_roles(edited.model, edited.generation, roles)
    stops = stop_ids(base, result, stops_of(configs.model, configs.generation))
    if stops and generates(edited.model):
        _generation(edited)["eos_token_id"] = stops if len(stops) > 1 else stops[0]
    for section, key in size_fields(edited.model):
        section[key] = rows
        if section.get("unpadded_vocab_size"):
            section["unpadded_vocab_size"] = len(result)
    # Either would make transformers look for code or a tokenizer class that the folder lacks.
    edited.model.pop("tokenizer_class", None)
    if edited.model.pop("auto_map", None):
        notes.append("The model loads with transformers' own code; the repository's is left out.")
    if result.dropped_ids and generates(edited.model):
        suppress(edited, result.dropped_ids)
        notes.append(f"{GENERATION_CONFIG} suppresses {len(result.dropped_ids):,} dropped ids.")
    if given := [i for i in moved[configs.rows(label) :] if 0 <= i < rows]:
        token, silenced = result.tokens[given[0]], ""
        if generates(edited.model):
            suppress(edited, given)
            silenced = f" {GENERATION_CONFIG} suppresses it, since the base could not write it."
        notes.append(
            f"{token!r} lay past the base's vocab_size{and_more(len(given) - 1)}, and now lies "
            f"within it. Each row that it lacked is the mean of all rows.{silenced}"
        )
    if reason := misread_ids(configs.model, edited.model, edited.generation, base, result):
        raise VocabsmithError(f"The result does not suit {label}. {reason}")
    return edited, notes


def _part(section: Json, key: str) -> Json:
    part = section.get(key)
    return part if isinstance(part, dict) else {}


def _require_fixed_ids(config: Json, base: Tokenizer, result: Tokenizer, label: str) -> None:
    moved = result_ids(base, result)
    for token, token_id in fixed_tokens(config, base).items():
        if moved[token_id] != token_id:
            is_gone = moved[token_id] == NO_ID
            token = token if is_gone else result.tokens[moved[token_id]]
            adding = f"special: {{roles: {{pad: {token!r}}}}} and " * bool(is_gone)
            raise VocabsmithError(
                f"{label} counts positions from the id of {token!r}, so that must stay {token_id}. "
                f"End the steps with {adding}reorder: {{pin: {{{token!r}: {token_id}}}}}."
            )


def suppress(configs: Configs, ids: list[int]) -> None:
    generation = _generation(configs)
    generation["suppress_tokens"] = sorted({*(generation.get("suppress_tokens") or []), *ids})


def _generation(configs: Configs) -> Json:
    """Return the generation config, making one from config.json if there is none."""
    generation = configs.generation
    if not generation:
        from transformers import GenerationConfig

        # Once the file exists, transformers stops reading these settings from config.json.
        known = GenerationConfig().to_dict().keys() - {"transformers_version"}
        for _, section in reversed(list(text_sections(configs.model))):
            generation |= {k: v for k, v in section.items() if k in known and v is not None}
    generation.pop("_from_model_config", None)
    return generation


def _as_loaded(folder: Path, label: str) -> Json:
    from transformers import AutoConfig

    try:
        loaded = AutoConfig.from_pretrained(folder, trust_remote_code=False).to_dict()
        # As in the file, every key is then a string.
        return dict(json.loads(json.dumps(loaded, default=str)))
    except Exception as error:  # Each config class raises what it likes.
        reason = one_line(str(error).partition("\n\n")[0])
        raise VocabsmithError(
            f"transformers cannot read the {CONFIG} of {label}: {reason} "
            "Correct the file, or upgrade transformers."
        ) from None
