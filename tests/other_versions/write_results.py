"""Save one result of each kind, with the ids that it gives here."""

import json
import shutil
import sys
from pathlib import Path

from helpers.editing import ids_of
from helpers.real_tokenizers import real_folder
from helpers.result_kinds import REAL, TEXTS, real_results, small_results
from vocabsmith.checks.findings import version_warnings
from vocabsmith.tokenizer.files import save_tokenizer

if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir()
    for name, tokenizer, _ in (*real_results(), *small_results(target)):
        save_tokenizer(tokenizer, target / name)
        if name in REAL:
            shutil.copyfile(real_folder(name) / "config.json", target / name / "config.json")
        expected = {"texts": TEXTS, "ids": ids_of(tokenizer, TEXTS, template=True)}
        expected |= {"size": len(tokenizer), "warned": any(version_warnings(tokenizer))}
        (target / name / "expected.json").write_text(json.dumps(expected))
