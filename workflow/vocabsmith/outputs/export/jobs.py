"""The jobs of `export`."""

import glob
import re
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json, write_record
from vocabsmith.outputs.export.checks import Pair, export_check
from vocabsmith.outputs.export.source_model import ResultModel, not_the_base, require_same_layers
from vocabsmith.outputs.export.table import EXPORTS, nearest, runtime_of
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.id_map import adoption
from vocabsmith.tokenizer.loading import load_tokenizer, reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

GGUF_MODEL = "model.gguf"
_WIDTHS = ("embedding_size", "hidden_size", "d_model", "dim", "n_embd")
# transformers.js picks a file by its ending.
_ONNX_NAME = re.compile(r"model(_(fp16|quantized|int8|uint8|q4|q4f16|bnb4))?\.onnx")


def refuse_inexact(
    setting: str,
    result: Tokenizer,
    ancestor: Tokenizer | None,
    first: Tokenizer | None = None,
    *,
    is_final: bool = True,
) -> None:
    """`first` is the tokenizer in the export's source, if there is one. That file shows that the
    runtime takes such a tokenizer, so a result like it passes even where `first` would not."""
    runtime = runtime_of(setting)
    is_as_source = (
        first and ancestor and first.tokens == ancestor.tokens and first.kind == result.kind
    )
    if first and is_as_source and runtime.refusal(first, first, is_final=is_final):
        return
    if reason := runtime.refusal(result, ancestor, is_final=is_final):
        raise VocabsmithError(
            f"{runtime.name} would not give this result's ids: {reason}. "
            f"{nearest(result, ancestor, setting)}"
        )


def require_gguf_source(file: Path, first: Tokenizer, label: str, *, keeps_ids: bool) -> None:
    from vocabsmith.outputs.export.gguf.editing import refuse_dropped_ids, require_base
    from vocabsmith.outputs.export.gguf.gguf_file import Gguf

    require_base(source := Gguf.read(file, label), first, label)
    if keeps_ids:
        refuse_dropped_ids(source)


def require_onnx_source(file: Path, first: Tokenizer, original: Path, label: str) -> None:
    from vocabsmith.model.config_ids import refuse_unsupported
    from vocabsmith.model.configs import Configs
    from vocabsmith.outputs.export.onnx import files as onnx_files

    _require_same_tokens(file, first, label)
    configs = Configs.read(original, "the base")
    refuse_unsupported(configs.model, "the base")
    model = onnx_files.load(file, label, with_data=False)
    width = onnx_files.embeddings(model, configs.rows("the base"), label).dims[1]
    stated = [configs.model[key] for key in _WIDTHS if configs.model.get(key)]
    if stated and width not in stated:
        raise not_the_base(label, f"its rows have {width:,} values, not {stated[0]:,}")


def export_tokenizer(
    setting: str,
    program: list[int] | None,
    limit: float,
    ancestor: Path | None,
    result: Path,
    samples: list[Path],
    export: Path,
    report_part: Path,
) -> None:
    """`program` only puts the runtime's build into the job's key."""
    runtime, tokenizer, older = EXPORTS[setting], reload_tokenizer(result), _loaded(ancestor)
    with about(f"export.{setting}"):
        refuse_inexact(setting, tokenizer, older)
    export.mkdir()
    runtime.write(tokenizer, export)
    pair = Pair(tokenizer, runtime, export / runtime.files[0])
    part = _checked(pair, older, read_samples(samples), limit)
    if setting == "gguf":
        from vocabsmith.outputs.export.gguf.checks import field_check
        from vocabsmith.outputs.export.gguf.gguf_file import Gguf

        part.checks.append(field_check(Gguf.read(pair.file, "the export"), None, None, tokenizer))
    write_record(report_part, replace(part, metrics=part.metrics | {"files": runtime.files}))


def _checked(pair: Pair, ancestor: Tokenizer | None, texts: list[str], limit: float) -> ReportPart:
    """The ancestor is exported only if some text has to be tried on it."""
    runtime = pair.runtime
    with tempfile.TemporaryDirectory() as folder:

        @cache
        def of_ancestor() -> Pair | None:
            if ancestor is None or runtime.refusal(ancestor, ancestor):
                return None
            runtime.write(ancestor, Path(folder))
            return Pair(ancestor, runtime, Path(folder, runtime.files[0]))

        return export_check(pair, ancestor, of_ancestor, texts, limit)


def write_gguf(
    source: Path,
    file: str,
    label: str,
    first: Path,
    ancestor: Path | None,
    result: Path,
    model: Path | None,
    untuned: Path | None,
    export: Path,
    report_part: Path,
) -> None:
    """`model` is the result's own, and `untuned` is that before `calibrate`."""
    from vocabsmith.outputs.export.gguf.editing import edit
    from vocabsmith.outputs.export.gguf.gguf_file import Gguf

    base, tokenizer = reload_tokenizer(first), reload_tokenizer(result)
    export.mkdir()
    with about("export.gguf"):
        refuse_inexact("gguf", tokenizer, base if ancestor == first else _loaded(ancestor), base)
        if model and untuned:
            require_same_layers(untuned, model)
        own, read = ResultModel(model) if model else None, Gguf.read(source / file, label)
        figures = edit(read, base, tokenizer, own, export / GGUF_MODEL, label)
    sizes = _sizes([source / file], [export / GGUF_MODEL])
    write_record(report_part, ReportPart.of(figures | sizes | {"files": [GGUF_MODEL]}))


def check_gguf(
    program: list[int] | None,
    limit: float,
    source: Path,
    file: str,
    label: str,
    first: Path,
    ancestor: Path | None,
    result: Path,
    model: Path | None,
    written: Path,
    samples: list[Path],
    report_part: Path,
) -> None:
    from vocabsmith.outputs.export.gguf import checks as gguf_checks
    from vocabsmith.outputs.export.gguf.gguf_file import Gguf

    runtime, base, tokenizer = EXPORTS["gguf"], reload_tokenizer(first), reload_tokenizer(result)
    pair, texts = Pair(tokenizer, runtime, written / GGUF_MODEL), read_samples(samples)
    if adoption(base, tokenizer):
        part = _checked(pair, _loaded(ancestor), texts, limit)
    else:
        theirs = Pair(base, runtime, source / file)
        part = export_check(pair, base, lambda: theirs, texts, limit, is_users=True)
    files = Gguf.read(pair.file, "the export"), Gguf.read(source / file, label)
    part.checks.append(gguf_checks.field_check(*files, base, tokenizer))
    part.checks.append(
        gguf_checks.row_check(*files, base, tokenizer, ResultModel(model) if model else None)
    )
    part.checks.append(gguf_checks.load_check(pair.file, source / file))
    write_record(report_part, part)


def export_onnx(
    id_fields: dict[str, bool],
    source: Path,
    file: str,
    label: str,
    first: Path,
    original: Path,
    ancestor: Path | None,
    result: Path,
    model: Path | None,
    samples: list[Path],
    export: Path,
    report_part: Path,
) -> None:
    """`original` has the configs of `first`."""
    from vocabsmith.model.configs import Configs, renumbered
    from vocabsmith.model.rows import RowPlan
    from vocabsmith.outputs.export.onnx import files as onnx_files
    from vocabsmith.outputs.export.onnx.checks import onnx_check

    base, tokenizer, path = reload_tokenizer(first), reload_tokenizer(result), source / file
    folder = export / "onnx"
    target = folder / "onnx" / (path.name if _ONNX_NAME.fullmatch(path.name) else "model.onnx")
    with about("export.onnx"):
        refuse_inexact("onnx", tokenizer, _loaded(ancestor), base)
        require_onnx_source(path, base, original, label)
        configs = Configs.read(original, "the base", id_fields)
        plan = RowPlan.of(base, tokenizer, configs.rows("the base"), "the base")
        edited, notes = renumbered(configs, base, tokenizer, plan.rows, "the base")
        onnx_files.edit(path, plan, ResultModel(model) if model else None, target, label)
    save_tokenizer(replace(tokenizer, renamings=()), folder)
    edited.write(folder)
    check = onnx_check(folder, target, path, base, tokenizer, read_samples(samples))
    figures = _sizes(
        *(list(one.parent.glob(f"{glob.escape(one.name)}*")) for one in (path, target))
    )
    figures |= {"new_rows": len(plan.pieces), "files": [f"onnx/onnx/{target.name}"], "notes": notes}
    write_record(report_part, ReportPart.of(figures, check))


def _require_same_tokens(path: Path, base: Tokenizer, label: str) -> None:
    """An ONNX file has no tokens, but the tokenizer that came with it does."""
    folders = [path.parent, *[path.parent.parent] * (path.parent.name == "onnx")]
    if file := next(filter(Path.is_file, (one / "tokenizer.json" for one in folders)), None):
        pairs = zip(load_tokenizer(file).tokens, base.tokens, strict=False)
        for i, (theirs, ours) in enumerate(pairs):
            if theirs != ours:
                cause = f"token {i:,} is {theirs!r}, where the base has {ours!r}"
                raise not_the_base(label, f"in the tokenizer beside it, {cause}")


def _sizes(before: list[Path], after: list[Path]) -> Json:
    sides = {"base": before, "result": after}
    return {
        "file_bytes": {side: sum(f.stat().st_size for f in files) for side, files in sides.items()}
    }


def _loaded(folder: Path | None) -> Tokenizer | None:
    return reload_tokenizer(folder) if folder else None
