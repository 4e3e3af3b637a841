"""What a model is for, and how much of that an edit leaves."""

from pathlib import Path

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import (
    architecture,
    auto_class,
    generates,
    is_whisper,
    pooling_of,
)
from vocabsmith.model.files import CONFIG
from vocabsmith.outputs.evaluation.tasks.classification import Classification, Tagging
from vocabsmith.outputs.evaluation.tasks.clip import ClipEmbedding
from vocabsmith.outputs.evaluation.tasks.embedding import Embedding
from vocabsmith.outputs.evaluation.tasks.generation import Generation
from vocabsmith.outputs.evaluation.tasks.language import LanguageModelling, MaskedPrediction
from vocabsmith.outputs.evaluation.tasks.queries import QuestionAnswering, Reranking
from vocabsmith.outputs.evaluation.tasks.task import Task, UnknownTask
from vocabsmith.outputs.model.modules import modules_of

_BY_LOADER: dict[str, type[Task]] = {
    "AutoModelForTokenClassification": Tagging,
    "AutoModelForQuestionAnswering": QuestionAnswering,
    "AutoModelForMaskedLM": MaskedPrediction,
    "AutoModelForTextEncoding": Embedding,
}
# These were pretrained to spot replaced tokens, and predict none.
_DISCRIMINATORS = ("electra", "funnel")
_OTHER_INPUTS = {"vision_config", "audio_config", "num_mel_bins", "input_feat_per_channel"}


def task_in(source: Path) -> Task:
    """Return the task of a folder's model. sentence-transformers' modules overrule its head."""
    listed = {module.type.rpartition(".")[2] for module in modules_of(source)}
    # Planning has only the modules' folders, which are named after them.
    stored = {file.parent.name.partition("_")[2] for file in source.glob(f"[0-9]*_*/{CONFIG}")}
    if kinds := (listed or stored) - {"Transformer"}:
        return Embedding(source) if "Pooling" in kinds else UnknownTask(source)
    return task_of(read_json(source / CONFIG))(source)


def unknown_task(source: Path) -> str | None:
    """Return what to tell the user, if the task of the model in a folder cannot be measured."""
    if not isinstance(task_in(source), UnknownTask):
        return None
    name = architecture(read_json(source / CONFIG))[:80]
    return (
        f"vocabsmith cannot measure the task of this {name}. "
        "Remove evaluate, and test the model on your own task."
    )


def task_of(config: Json) -> type[Task]:
    """Return the task of the head that config.json names."""
    loader = auto_class(config)
    if generates(config) and not (config.get("is_encoder_decoder") or is_whisper(config)):
        return LanguageModelling
    if pooling_of(config):
        return ClipEmbedding
    if _OTHER_INPUTS & config.keys():
        return UnknownTask
    if generates(config):
        return Generation
    if loader == "AutoModelForSequenceClassification":
        labels = config.get("id2label") or range(config.get("num_labels", 2))
        has_classes = len(labels) > 1 and config.get("problem_type") != "regression"
        return Classification if has_classes else Reranking
    if loader == "AutoModelForPreTraining":
        return Embedding if config.get("model_type") in _DISCRIMINATORS else MaskedPrediction
    name = architecture(config)
    is_headless = name.endswith("Model") and "Head" not in name
    return _BY_LOADER.get(loader, Embedding if is_headless else UnknownTask)
