"""`vocabsmith init` and `vocabsmith run`: this workflow, in the current folder."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from vocabsmith.config.validation import refuse_huge
from vocabsmith.pipeline.keys.code_versions import workflow_folder
from vocabsmith.pipeline.store import digest, write_atomically
from vocabsmith.reading.config_files import read_config
from vocabsmith.reading.decoding import read_text

DEFAULT_CONFIG = Path("config/config.yaml")


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="vocabsmith run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    # What follows -- are targets, and has to stay last.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    given, others = parser.parse_known_args(arguments[:end])
    files = given.configfile or [DEFAULT_CONFIG] * DEFAULT_CONFIG.is_file()
    command = [sys.executable, "-P", "-m", "snakemake", *others]
    command += ["--snakefile", str(workflow_folder() / "Snakefile")]
    if files:
        command += ["--configfile", *(str(_readable_by_snakemake(file)) for file in files)]
    if not any(item.startswith(("-c", "--cores", "-j", "--jobs", "--profile")) for item in others):
        command += ["--cores", "all"]
    os.execv(sys.executable, command + arguments[end:])


def _readable_by_snakemake(path: Path) -> Path:
    """The config, or a copy of it in plain UTF-8, which is all that Snakemake reads."""
    refuse_huge(config := read_config(path))
    if read_text(path).encode() == path.read_bytes():
        return path
    text = json.dumps(config, default=str)
    copy = Path(".snakemake", "configs", f"{digest(text)}.json")
    write_atomically(copy, text)
    return copy


def init(folder: Path) -> int:
    source = workflow_folder()
    files = [file for name in ("config", "profiles/slurm") for file in (source / name).rglob("*")]
    for file in sorted(filter(Path.is_file, files)):
        target = folder / file.relative_to(source)
        if target.exists():
            print(f"kept   {target} (it exists already)")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
            print(f"wrote  {target}")
    print(f"\nEdit {folder / DEFAULT_CONFIG}, or run it as it is: vocabsmith run --cores 2")
    return 0
