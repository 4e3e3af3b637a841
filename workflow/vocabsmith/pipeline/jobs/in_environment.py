"""Run one job in a conda environment, which has the libraries but not vocabsmith.

The job takes this very package, because its key is a hash of this code. Putting the package's
folder on the path would bring in the libraries beside it too.
"""

import runpy
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

spec = spec_from_file_location("vocabsmith", Path(__file__).parents[2] / "__init__.py")
assert spec and spec.loader
sys.modules["vocabsmith"] = package = module_from_spec(spec)
spec.loader.exec_module(package)
runpy.run_module("vocabsmith.pipeline.jobs", run_name="__main__")
