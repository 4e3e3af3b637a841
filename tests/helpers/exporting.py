"""Small models with their GGUF and ONNX files, and entries that export them, in this process."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from helpers.chats import chat_tokenizer
from helpers.corpus_files import as_jsonl
from helpers.families import prose, small_tokenizer
from helpers.jobs import built, planned
from helpers.tiny_models import edit_json, random_model, save_model
from vocabsmith.checks.check import ReportPart
from vocabsmith.jsonfiles import read_record
from vocabsmith.tokenizer.files import save_tokenizer

CORPORA = {"c": {"files": "c.jsonl", "holdout": 0.2}}
RULES = ("export_tokenizer", "write_gguf", "check_gguf", "export_onnx")
CUT = [{"subset": {"size": 500}}, "reorder"]


def write_corpus(folder):
    (folder / "c.jsonl").write_text(
        as_jsonl({"text": text[:400].strip()} for text in prose()[100:160])
    )


def save_llama(folder, family="byte-level", *, width=32, spare_rows=0, **settings):
    tokenizer = chat_tokenizer(family)
    roles = {"bos_token": "<s>", "pad_token": "<pad>", "unk_token": "<unk>"}
    shape = {"hidden_size": width, "head_dim": width // 2, "intermediate_size": width}
    ids = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 3}
    model = random_model(
        "LlamaForCausalLM", len(tokenizer) + spare_rows, **shape, **ids, **settings
    )
    return save_model(model, replace(tokenizer, config=tokenizer.config | roles), folder)


def save_encoder(folder, kind="float32", *, has_head=False, **options):
    """A WordPiece tokenizer, and onnx/model.onnx that returns each token's row times a matrix."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    tokenizer, random = small_tokenizer("wordpiece"), np.random.default_rng(0)
    save_tokenizer(tokenizer, folder)
    edit_json(folder / "config.json", model_type="bert", vocab_size=len(tokenizer), pad_token_id=3)
    stored = {
        "rows": random.uniform(0, 255, (len(tokenizer), 16)).astype(kind),
        "matrix": random.normal(size=(16, len(tokenizer) if has_head else 16)).astype("float32"),
    }
    nodes = [
        helper.make_node("Gather", ["rows", "input_ids"], ["found"]),
        helper.make_node("Cast", ["found"], ["values"], to=TensorProto.FLOAT),
        helper.make_node("MatMul", ["values", "matrix"], ["states"]),
    ]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "length"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in stored.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
    (folder / "onnx").mkdir()
    onnx.save(model, folder / "onnx/model.onnx", **options)
    return stored


def exported(base, steps, export, **entry):
    """What the last entry's export jobs report, and the folder that they write, made afresh."""
    earlier = entry.pop("earlier", {})
    entry = {"corpus": "c", "steps": steps, "export": export, **entry}
    plan = planned(CORPORA, **earlier, t=entry | ({"base": base} if base else {}))
    whole, folder = ReportPart(), None
    for rule in RULES:
        shutil.rmtree(Path("results/.store", rule), ignore_errors=True)
    for job in (job for job in plan.jobs.values() if job.rule in RULES):
        made = built(plan, job)
        part = read_record(made / "report_part.json", ReportPart)
        whole = ReportPart(
            whole.checks + part.checks, whole.notes + part.notes, whole.metrics | part.metrics
        )
        folder = made / "export" if (made / "export").exists() else folder
    return whole, folder
