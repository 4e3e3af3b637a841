"""Save one result of each kind, with the ids that it gives here."""

import json
import shutil
import sys
from pathlib import Path

from editing import ids_of, reordered, subsetted
from families import FAMILIES, prose, small_tokenizer
from real_tokenizers import real_folder, real_tokenizer
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.checks.findings import version_warnings
from vocabsmith.config.extend import Extend
from vocabsmith.config.train import Train
from vocabsmith.config.vocab import Vocab
from vocabsmith.counting.count import count_texts
from vocabsmith.steps.extend.edit import extend
from vocabsmith.steps.train.blank import training_front_end
from vocabsmith.steps.train.edit import train
from vocabsmith.steps.vocab.edit import vocab
from vocabsmith.tokenizer.files import save_tokenizer

REAL = ("gpt2", "roberta", "smollm2", "modernbert", "bert", "t5", "minilm")
TRAINING = prose()[:15]
TEXTS = [*AWKWARD_TEXTS, *prose()[100:103], "the cat is nice", "ACGTAC AC GT", "<s>a</s> <mask>"]


def results(folder):
    for name in (*REAL, *FAMILIES):
        base = real_tokenizer(name) if name in REAL else small_tokenizer(name)
        smaller = subsetted(base, TRAINING, size=1500 if name in REAL else len(base) - 100)
        yield name, reordered(smaller.tokenizer, TRAINING).tokenizer
    for name in ("byte-level", "llama2", "unigram"):
        base = small_tokenizer(name)
        yield f"{name}-kept", subsetted(base, TRAINING, size=600, ids="keep").tokenizer
        shortest = subsetted(base, TRAINING, size=600, segmentation="shortest")
        yield f"{name}-shortest", shortest.tokenizer
        replacing = {"dropped": "replace", "replacement": "the", "ids": "keep"}
        yield f"{name}-replaced", subsetted(base, TRAINING, size=50, **replacing).tokenizer
        words = count_texts(TRAINING, base.front_end)
        yield f"{name}-extended", extend(base, Extend(add=20, words=["cat"]), words).tokenizer
    for algorithm in ("bpe", "wordpiece", "unigram", "wordlevel"):
        settings = Train(algorithm=algorithm, size=600)
        words = count_texts(TRAINING, training_front_end(settings, None))
        yield f"trained-{algorithm}", train(settings, None, words).tokenizer
    lists = {"kmer": "ACG TAC", "characters": "A C G T", "wordpiece": "AC ##GT ##AC"}
    for split in ("whitespace", "longest", "characters", "wordpiece", "kmer", "regex"):
        (folder / "list.txt").write_text("\n".join(lists.get(split, "A AC GT").split()))
        pattern = "AC|GT|A" if split == "regex" else None
        yield (
            f"listed-{split}",
            vocab(Vocab(file="list.txt", split=split, pattern=pattern), folder).tokenizer,
        )


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir()
    for name, tokenizer in results(target):
        save_tokenizer(tokenizer, target / name)
        if name in REAL:
            shutil.copyfile(real_folder(name) / "config.json", target / name / "config.json")
        expected = {"texts": TEXTS, "ids": ids_of(tokenizer, TEXTS, template=True)}
        expected |= {"size": len(tokenizer), "warned": any(version_warnings(tokenizer))}
        (target / name / "expected.json").write_text(json.dumps(expected))
