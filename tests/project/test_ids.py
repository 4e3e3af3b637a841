"""What conftest.py does about ids, in pytest runs of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def collected(folder, arguments):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", folder)
    (folder / "test_a.py").write_text(
        "import gzip, time, pytest\n"
        f"@pytest.mark.parametrize('value', {arguments})\n"
        "def test_a(value): pass\n"
    )
    return subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-q"],
        cwd=folder,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_bytes_times_and_addresses_stay_out_of_ids(tmp_path):
    shown = collected(tmp_path, "[gzip.compress(b''), time.time(), time.time_ns(), object(), 'a']")
    ids = [line.partition("[")[2][:-1] for line in shown.stdout.splitlines() if "::" in line]
    assert [name.rstrip("0123456789_") for name in ids] == ["value"] * 4 + ["a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        pytest.param("{'a', 'b'}", "Sort the parameters", id="a set of cases"),
        pytest.param("[object()], ids=repr", "this id can vary", id="an address"),
        pytest.param("[{'a', 'b'}], ids=str", "this id can vary", id="a set"),
        pytest.param("[gzip.compress(b'')], ids=str", "this id can vary", id="bytes"),
        pytest.param("[bytes([39])], ids=str", "this id can vary", id="bytes with a quote"),
    ],
)
def test_other_ids_that_can_vary_are_refused(tmp_path, arguments, message):
    shown = collected(tmp_path, arguments)
    assert shown.returncode and message in shown.stdout
