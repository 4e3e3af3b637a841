"""`vocabsmith verify`: hold a result's files against its manifest."""

from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_json
from vocabsmith.pipeline.manifests import MANIFEST
from vocabsmith.pipeline.store import sha256_of
from vocabsmith.progress import progress_bar


def verify(folder: Path) -> int:
    """Print what differs, and return the exit status."""
    if not (folder / MANIFEST).is_file():
        raise VocabsmithError(f"{folder} has no {MANIFEST}. Name a result, such as results/NAME.")
    if not (hashes := read_json(folder / MANIFEST).get("files")) or not isinstance(hashes, dict):
        raise VocabsmithError(
            f"{folder} cannot be verified: its manifest has no hashes of its files, as that of an "
            "older vocabsmith has not. That says nothing against the files. Run its config again "
            "to get a result with hashes."
        )
    # A manifest may come from a stranger, and must not make this read other files.
    present = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    faults = [f"{name} is missing." for name in hashes if name not in present]
    listed = [name for name in hashes if name in present]
    with progress_bar("Verifying", total=sum((folder / n).stat().st_size for n in listed)) as bar:
        changed = (name for name in listed if sha256_of(folder / name, bar.update) != hashes[name])
        faults += [f"{name} has changed." for name in changed]
    folders = tuple({f"{name.partition('/')[0]}/" for name in hashes if "/" in name})
    for name in sorted(present - hashes.keys()):
        if name.startswith(folders) and not Path(name).name.startswith("."):
            print(f"Note: {name} is not one of the published files.")
    if faults:
        print(
            *faults, f"{len(faults):,} of {len(hashes):,} files differ from {MANIFEST}.", sep="\n"
        )
        return 1
    print(f"All {len(hashes):,} files of {folder} are as {MANIFEST} says.")
    if "tokenizer/tokenizer.json" not in hashes:
        print("Note: this result failed its checks, so it has only its report.")
    return 0
