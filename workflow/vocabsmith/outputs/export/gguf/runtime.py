"""What llama.cpp can reproduce of a tokenizer, and running it to find out."""

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from vocabsmith.checks.check import Check
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.export import byte_level, ranks, scored_pieces
from vocabsmith.outputs.export.gguf import vocabulary
from vocabsmith.outputs.export.gguf.formats import VOCABULARY_FILE
from vocabsmith.outputs.export.runtime import Caveat, FileRuntime, lost_steps
from vocabsmith.tokenizer.components import part_types, parts
from vocabsmith.tokenizer.tokenizer import Tokenizer

TOKENIZE, BENCH = "llama-tokenize", "llama-bench"


class LlamaCpp(FileRuntime):
    name, setting = "llama.cpp", "gguf"
    files, libraries = (VOCABULARY_FILE,), ("gguf",)
    trains_models, model_runs_in = False, name

    def program_version(self) -> list[int] | None:
        status = Path(found).stat() if (found := shutil.which(TOKENIZE)) else None
        return [status.st_size, int(status.st_mtime)] if status else None

    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        return self._model_obstacle(tokenizer) or vocabulary.frame_obstacle(tokenizer)

    def _model_obstacle(self, tokenizer: Tokenizer) -> str | None:
        model = vocabulary.model_for(tokenizer)
        if model is None:
            kind = tokenizer.kind
            return f"it has no {kind} model" + " without bytes" * (kind == "BPE")
        if model == "gpt2":
            if (found := byte_level.obstacle(tokenizer)) or vocabulary.pre_for(tokenizer):
                return found
            return "its patterns are built in, and this split is not known to be one"
        if model == "bert":
            return None if _is_uncased_bert(tokenizer) else "its WordPiece is always uncased BERT's"
        spacing = scored_pieces.Spacing.of(tokenizer)
        if model == "llama" and (spacing.charsmap or spacing.collapses_spaces):
            return "its byte-fallback BPE has no normalizer"
        return scored_pieces.piece_obstacle(tokenizer)

    def late_obstacle(self, tokenizer: Tokenizer) -> str | None:
        model = vocabulary.model_for(tokenizer)
        if model == "bert":
            token, uses = Counter(vocabulary.spelling(tokenizer, model)).most_common(1)[0]
            return f"it would spell two tokens as {token!r}" if uses > 1 else None
        if model != "gpt2":
            return scored_pieces.late_piece_obstacle(tokenizer)
        if not tokenizer.merges:
            return "it needs at least one merge"
        known = vocabulary.PRE_TOKENIZERS.get(vocabulary.pre_for(tokenizer) or "")
        return ranks.whole_word_obstacle(tokenizer, finds_whole_words=known[1]) if known else None

    def caveats(self, tokenizer: Tokenizer) -> Iterator[Caveat]:
        model = vocabulary.model_for(tokenizer)
        yield from (scored_pieces.piece_caveats if model in ("llama", "t5") else lost_steps)(
            tokenizer
        )
        if model == "bert":
            unusual = regex.compile(r"[\p{M}\p{C}\p{Hangul}\u2581](?<![\t\r\n])|\S{101}")
            yield Caveat(
                "Korean, combining marks, invisible characters and very long words", unusual.search
            )
        if model == "bert" and not _is_uncased_bert(tokenizer):
            where = "capitals and accents, in builds that do not read a file's normalizer flags"
            yield Caveat(where, lambda text: text != text.lower() or not text.isascii())
        if model == "gpt2" and vocabulary.pre_for(tokenizer) in ("gpt-4o", "tekken"):
            unusual = regex.compile(r"(?![A-Za-z])[\p{Lu}\p{Ll}\p{Lt}\p{M}]")
            yield Caveat("combining marks, and cased letters outside ASCII", unusual.search)

    def advice(self, result: Tokenizer, base: Tokenizer | None, instead: str) -> str:
        had_obstacle = base and vocabulary.frame_obstacle(base)
        if vocabulary.frame_obstacle(result) and not had_obstacle and result.family != "WordPiece":
            return "Set template to none, bos, eos or bos_eos, in the step that sets the roles."
        if base:
            return f"{instead}; or, if llama.cpp runs the base, give that GGUF file as the source."
        return super().advice(result, base, instead)

    def write(self, tokenizer: Tokenizer, folder: Path) -> None:
        from vocabsmith.outputs.export.gguf.gguf_file import ARCHITECTURE, Gguf, field

        fields = {ARCHITECTURE: "llama", **vocabulary.pipeline_fields(tokenizer)}
        fields |= vocabulary.list_fields(tokenizer, fields[vocabulary.MODEL], len(tokenizer))
        fields |= vocabulary.role_fields(tokenizer) | vocabulary.frame_fields(tokenizer)
        fields |= vocabulary.template_fields(tokenizer)
        Gguf({key: field(value) for key, value in fields.items()}, []).write(
            folder / VOCABULARY_FILE
        )

    def checks(self, file: Path, tokenizer: Tokenizer) -> list[Check]:
        from vocabsmith.outputs.export.gguf.checks import field_check
        from vocabsmith.outputs.export.gguf.gguf_file import Gguf

        return [field_check(Gguf.read(file, "the export"), None, None, tokenizer)]

    def absence(self, program: str = TOKENIZE) -> str | None:
        if shutil.which(program):
            return None
        return (
            f"llama.cpp's {program} is not on the PATH. Install it with "
            "`conda install -c conda-forge llama.cpp` or `brew install llama.cpp`, and run again."
        )

    def encode(self, file: Path, texts: Sequence[str], like: Tokenizer) -> list[list[int]]:
        # The program takes one text per start. But it encodes the two sides of a control token
        # apart, so with one between them it can do all texts at once.
        if not (separator := _separator(like)):
            return [_tokenize(file, text) for text in texts]
        ids = _tokenize(file, "".join(text + separator for text in texts))
        ends = (place for place, token_id in enumerate(ids) if token_id == like.ids[separator])
        rows, start = [], 0
        for text in texts:
            *_, end = (next(ends, len(ids)) for _ in range(text.count(separator) + 1))
            rows.append(ids[start:end])
            start = end + 1
        return rows


def load_failure(file: Path) -> str | None:
    """Run two tokens through a model. Return what llama.cpp says if it cannot."""
    command = [BENCH, "-m", str(file), "-p", "2", "-n", "0", "-r", "1", "-ngl", "0", "-v"]
    done = subprocess.run([*command, "--no-warmup"], capture_output=True, check=False)
    return _complaint(done) if done.returncode else None


def _separator(tokenizer: Tokenizer) -> str | None:
    """Find a control token that only its own text gives, and that leaves its neighbours alone."""
    unsure = {t.content for t in tokenizer.added if t.lstrip or t.rstrip} | {tokenizer.unknown}
    added = tokenizer.added_tokens
    candidates = (t for t in tokenizer.tokens if t in tokenizer.special_tokens and t not in unsure)
    return next((t for t in candidates if len(t) > 2 and sum(t in o for o in added) == 1), None)


def _tokenize(file: Path, text: str) -> list[int]:
    command = [TOKENIZE, "-m", str(file), "--stdin", "--ids", "--no-bos", "--no-escape"]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    if done.returncode:
        raise VocabsmithError(f"llama.cpp cannot use the file: {_complaint(done)}")
    return list(json.loads(done.stdout.splitlines()[-1]))


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").splitlines()
    found = (line for line in lines if regex.search(r"(?i)error|assert|what\(\)", line))
    return next(found, f"it ended with status {done.returncode}").strip()[:300]


def _is_uncased_bert(tokenizer: Tokenizer) -> bool:
    (normalizer, *others) = parts(tokenizer.normalizer) or [{}]
    flags = [normalizer.get(key) for key in ("clean_text", "handle_chinese_chars", "lowercase")]
    strips = normalizer.get("strip_accents") is not False
    splits_as_bert = part_types(tokenizer.pre_tokenizer) == ["BertPreTokenizer"]
    return all(flags) and strips and splits_as_bert and bool(tokenizer.prefix) and not others
