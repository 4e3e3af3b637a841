"""What is written beside a tokenizer. The report, the manifest and publishing loop over these."""

from vocabsmith.outputs.convert.plan import Datasets
from vocabsmith.outputs.export.plan import Exports
from vocabsmith.outputs.model.plan import Model
from vocabsmith.outputs.shortlist.plan import DraftVocabulary
from vocabsmith.outputs.tokens.plan import Tokens

OUTPUTS = (Model(), Datasets(), Tokens(), DraftVocabulary(), Exports())
