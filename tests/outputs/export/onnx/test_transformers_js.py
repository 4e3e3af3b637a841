"""The report's row for transformers.js, held to the real one."""

from helpers.editing import ids_of
from outputs.export.onnx.node import javascript_ids
from outputs.export.trials import TRIED, promised, row_of
from vocabsmith.outputs.export.checks import match
from vocabsmith.outputs.export.onnx.runtime import TransformersJs
from vocabsmith.tokenizer.files import save_tokenizer


def test_it_does_as_the_table_says(results, tmp_path):
    for name, result, _ in results:
        save_tokenizer(result, tmp_path / name)
    found = javascript_ids([tmp_path / name for name, *_ in results], TRIED)
    for (name, result, base), rows in zip(results, found, strict=True):
        works = row_of(TransformersJs(), result, base)["status"] == "works"
        if isinstance(rows, str):
            assert not works, (name, rows)
            continue
        both = zip(TRIED, ids_of(result, TRIED), rows, strict=True)
        wrong = {text for text, ours, theirs in both if match(result, ours, theirs) == "differs"}
        wrong &= {*promised(TransformersJs(), result)}
        assert works == (not wrong), (name, wrong)
