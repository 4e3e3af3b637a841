"""Where a tokenizer runs: a verdict for each runtime."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from vocabsmith.outputs.export.gguf.program import LlamaCpp
from vocabsmith.outputs.export.gguf.vocabulary import frame_obstacle
from vocabsmith.outputs.export.json_readers import Tokenizers1, TransformersJs
from vocabsmith.outputs.export.runtime import FileRuntime, Runtime
from vocabsmith.outputs.export.sentencepiece.files import SentencePiece
from vocabsmith.outputs.export.tiktoken.files import Tiktoken
from vocabsmith.tokenizer.tokenizer import Tokenizer

EXPORTS: dict[str, FileRuntime] = {
    runtime.setting: runtime for runtime in (LlamaCpp(), SentencePiece(), Tiktoken())
}


def runtime_of(setting: str) -> Runtime:
    """The one that an export is for. Beside an ONNX file, the tokenizer stays as it is."""
    return EXPORTS.get(setting) or TransformersJs()


@dataclass(frozen=True)
class Verdict:
    runtime: str
    status: Literal["works", "exported", "needs_export", "differs"]
    reason: str | None
    """Why it differs."""
    exceptions: list[str]
    """The kinds of text on which it may give other ids all the same."""
    export: str | None
    """The setting that writes its files."""


def verdicts(
    result: Tokenizer, base: Tokenizer | None, exported: Collection[str] = ()
) -> list[Verdict]:
    """`exported` names the exports that were written."""

    def verdict(runtime: Runtime) -> Verdict:
        setting = runtime.setting if isinstance(runtime, FileRuntime) else None
        exceptions = [caveat.where for caveat in runtime.caveats(result)]
        if setting in exported:
            return Verdict(runtime.name, "exported", None, exceptions, setting)
        if reason := runtime.refusal(result, base) if setting else runtime.obstacle(result):
            return Verdict(runtime.name, "differs", reason, [], setting)
        return Verdict(
            runtime.name, "needs_export" if setting else "works", None, exceptions, setting
        )

    return [verdict(runtime) for runtime in (Tokenizers1(), TransformersJs(), *EXPORTS.values())]


def nearest(result: Tokenizer, base: Tokenizer | None, refused: str) -> str:
    """What does work, for a refusal."""
    if base and base.family != result.family:
        return "Leave dropped and segmentation at their defaults, which keep the base's model."
    is_new_frame = frame_obstacle(result) and not (base and frame_obstacle(base))
    if refused == "gguf" and is_new_frame and result.family != "WordPiece":
        return "Set template to none, bos, eos or bos_eos, in the step that sets the roles."
    others = (runtime for runtime in EXPORTS.values() if runtime.setting != refused)
    working = [one.setting for one in others if not one.refusal(result, base, is_final=False)]
    advice = f"Export it as {' or '.join(working)}" if working else "Use its tokenizer.json"
    if base is None:
        alphabet = "byte_fallback" if refused == "sentencepiece" else "bytes"
        return (
            f"{advice}; or train with alphabet: {alphabet} and the default algorithm and split, "
            "without lowercase, normalize, split_digits or superwords."
        )
    if refused == "gguf":
        return f"{advice}; or, if llama.cpp runs the base, give that GGUF file as the source."
    return f"{advice} instead."
