"""What is written beside a tokenizer. The report, the manifest and publishing loop over these."""

from vocabsmith.outputs.datasets import Datasets
from vocabsmith.outputs.exports import Exports
from vocabsmith.outputs.model import Model
from vocabsmith.outputs.shortlist import DraftVocabulary
from vocabsmith.outputs.tokens import Tokens

OUTPUTS = (Model(), Datasets(), Tokens(), DraftVocabulary(), Exports())
