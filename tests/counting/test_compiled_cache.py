"""Compiled code is never older than its source."""

import shutil
import subprocess
import sys

from helpers.runs import CHECKOUT

FUNCTION = "from vocabsmith.compiling import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"


def test_a_change_to_a_called_function_or_its_constant_reaches_the_cached_caller(tmp_path):
    (package := tmp_path / "vocabsmith").mkdir()
    for name in ("compiling.py", "strings.py"):
        shutil.copyfile(CHECKOUT / "workflow/vocabsmith" / name, package / name)
    (package / "__init__.py").touch()
    caller = FUNCTION.format("from vocabsmith.inner import inner", "outer", "inner()")
    (package / "outer.py").write_text(caller)

    def printed(value, constant):
        called = FUNCTION.format("from vocabsmith.constants import N", "inner", f"{value} + N")
        (package / "inner.py").write_text(called)
        (package / "constants.py").write_text(f"N = {constant}")
        code = "from vocabsmith.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)

    found = [printed(1, 10), printed(1, 10), printed(2, 10), printed(2, 30)]
    assert found == ["11 0\n", "11 1\n", "12 0\n", "32 0\n"]
