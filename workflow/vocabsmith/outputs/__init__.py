"""What is written beside a tokenizer. The report, the manifest and publishing loop over these."""

from vocabsmith.outputs.datasets import Datasets
from vocabsmith.outputs.model import Model

OUTPUTS = (Model(), Datasets())
