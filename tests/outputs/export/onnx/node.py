"""Node and transformers.js, where `scripts/install-runtimes` has put them."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

MODULES = Path(sys.prefix, "runtimes/node_modules")


def node(script, *arguments, folder=None):
    """What an ES module prints."""
    if not (MODULES.is_dir() and shutil.which("node")):
        pytest.skip("needs transformers.js: run scripts/install-runtimes")
    with tempfile.TemporaryDirectory(dir=MODULES.parent) as scratch:
        (file := Path(scratch, "script.mjs")).write_text(script)
        done = subprocess.run(
            ["node", file, *arguments], cwd=folder, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    return done.stdout


def javascript_ids(folders, texts):
    with tempfile.NamedTemporaryFile("w", suffix=".json") as asked:
        json.dump({"folders": list(map(str, folders)), "texts": texts}, asked)
        asked.flush()
        script = Path(__file__).with_name("encode.mjs").read_text()
        return json.loads(node(script, asked.name))
