"""CLIP is held to each text's nearest neighbours, by the embeddings that it matches images with."""

from typing import Any

from vocabsmith.model.loading import text_embeddings
from vocabsmith.outputs.evaluation.tasks.embedding import Embedding
from vocabsmith.outputs.evaluation.tasks.task import EncoderModel, Question


class ClipEmbedding(Embedding):
    def answer(self, reader: EncoderModel, question: Question) -> tuple[Any, Any]:
        import torch

        ids = reader.fitting(reader.encoder.encode(question, template=True)[0])
        given = torch.tensor([ids], device=reader.model.device)
        return text_embeddings(reader.model, input_ids=given), None
