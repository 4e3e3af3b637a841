"""`vocabsmith run`: Snakemake, on this workflow, in the current folder."""

import argparse
import json
import os
import sys
from pathlib import Path

from vocabsmith.cache.folders import write_atomically
from vocabsmith.cache.job import digest
from vocabsmith.cli.workflow_files import DEFAULT_CONFIG, workflow_folder
from vocabsmith.reading.config_files import read_config
from vocabsmith.reading.decoding import read_text


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="vocabsmith run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    given, others = parser.parse_known_args(arguments)
    files = given.configfile or [DEFAULT_CONFIG] * DEFAULT_CONFIG.is_file()
    command = [sys.executable, "-P", "-m", "snakemake", *others]
    command += ["--snakefile", str(workflow_folder() / "Snakefile")]
    if files:
        command += ["--configfile", *(str(_readable_by_snakemake(file)) for file in files)]
    if not any(item.startswith(("-c", "--cores", "-j", "--jobs", "--profile")) for item in others):
        command += ["--cores", "all"]
    os.execv(sys.executable, command)


def _readable_by_snakemake(path: Path) -> Path:
    """Snakemake reads only UTF-8, and JSON only without a byte-order mark."""
    config = read_config(path)
    if read_text(path).text.encode() == path.read_bytes():
        return path
    text = json.dumps(config, default=str)
    copy = Path(".snakemake", "configs", f"{digest(text)}.json")
    write_atomically(copy, text)
    return copy
