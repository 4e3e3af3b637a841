"""One result of each kind, as (name, result, base), and texts to try them on."""

from helpers.editing import reordered, subsetted
from helpers.families import FAMILIES, prose, small_tokenizer
from helpers.real_tokenizers import real_tokenizer
from helpers.training import trained
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.counting.count import count_texts
from vocabsmith.steps.extend.edit import extend
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.steps.step import StepInputs
from vocabsmith.steps.train.blank import training_front_end
from vocabsmith.steps.train.edit import train
from vocabsmith.steps.train.settings import Train
from vocabsmith.steps.vocab.edit import vocab
from vocabsmith.steps.vocab.settings import Vocab

REAL = ("gpt2", "roberta", "smollm2", "modernbert", "bert", "t5", "minilm")
TRAINING = prose()[:15]
TEXTS = [*AWKWARD_TEXTS, *prose()[100:103], "the cat is nice", "ACGTAC AC GT", "<s>a</s> <mask>"]


def real_results():
    for name in REAL:
        base = real_tokenizer(name)
        yield name, _cut_and_reordered(base, 1500), base


def small_results(folder):
    for name in FAMILIES:
        base = small_tokenizer(name)
        yield name, _cut_and_reordered(base, len(base) - 100), base
    for name in ("byte-level", "llama2", "unigram"):
        base = small_tokenizer(name)
        yield f"{name}-kept", subsetted(base, TRAINING, size=600, ids="keep").tokenizer, base
        shortest = subsetted(base, TRAINING, size=600, segmentation="shortest")
        yield f"{name}-shortest", shortest.tokenizer, base
        replacing = {"dropped": "replace", "replacement": "the", "ids": "keep"}
        yield f"{name}-replaced", subsetted(base, TRAINING, size=50, **replacing).tokenizer, base
    for name in ("byte-level", "llama3", "qwen", "llama2", "unigram"):
        base = small_tokenizer(name)
        words = count_texts(TRAINING, base.front_end)
        yield f"{name}-extended", extend(base, Extend(add=20, words=["cat"]), words).tokenizer, base
    for algorithm in ("bpe", "wordpiece", "unigram", "wordlevel"):
        settings = Train(algorithm=algorithm, size=600)
        words = count_texts(TRAINING, training_front_end(settings, None))
        yield f"trained-{algorithm}", train(settings, None, StepInputs(words)).tokenizer, None
    for split in ("gpt2", "gpt4"):
        yield (
            f"superwords-{split}",
            trained(TRAINING, size=900, split=split, superwords=0.3).tokenizer,
            None,
        )
    lists = {"kmer": "ACG TAC", "characters": "A C G T", "wordpiece": "AC ##GT ##AC"}
    for split in ("whitespace", "longest", "characters", "wordpiece", "kmer", "regex"):
        (folder / "list.txt").write_text("\n".join(lists.get(split, "A AC GT").split()))
        settings = Vocab(
            file="list.txt", split=split, pattern="AC|GT|A" if split == "regex" else None
        )
        yield f"listed-{split}", vocab(settings, folder).tokenizer, None


def _cut_and_reordered(base, size):
    return reordered(subsetted(base, TRAINING, size=size).tokenizer, TRAINING).tokenizer
