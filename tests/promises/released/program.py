"""A user's program. It prints, as JSON, what the public names give it."""

import json
import sys
from pathlib import Path

import vocabsmith

out, stories, notes = Path(sys.argv[1]), Path("stories.txt"), Path("notes.csv")
texts = stories.read_text(encoding="utf-8").splitlines()
base = vocabsmith.load("results/trained-330/tokenizer", revision="main")
drafts = {
    "trained": vocabsmith.train(stories, algorithm="wordpiece", size=120),
    "retrained": base.train(notes, size=290),
    "edited": base.subset(texts, size=300).extend(notes, add=8, words=["zebra"]).reorder(texts),
    "listed": vocabsmith.vocab("list.csv", column="token", special_tokens=["<sep>"]),
}
said = {}
for name, draft in drafts.items():
    checks = draft.save(out / name, held_out=texts[:5], weights=False)
    found = vocabsmith.inspect(out / name, revision="main", text="The baker paints a zebra in Åbo.")
    said[name] = {
        "is_draft": isinstance(draft, vocabsmith.Draft),
        "size": len(draft),
        "id_map": draft.id_map,
        "notes": [type(note).__name__ for note in draft.notes],
        "vocab": json.loads((out / name / "tokenizer.json").read_bytes())["model"]["vocab"],
        "checks": {
            check.name: [check.passed, type(check.samples).__name__, check.example]
            for check in checks
            if isinstance(check.detail, str)
        },
        "summary": found.summary,
        "faults": found.faults,
        "warnings": {item.name: bool(item.problem and item.fix) for item in found.warnings},
        "tokenization": found.tokenization,
    }
try:
    base.subset(texts, sise=300)
except vocabsmith.VocabsmithError as error:
    said["error"] = isinstance(error, Exception)
print(json.dumps(said))
