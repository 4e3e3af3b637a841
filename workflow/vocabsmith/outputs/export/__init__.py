"""`export`: the result in other runtimes' formats, each checked in its own runtime.

A runtime is a folder here that is listed in `features.RUNTIMES`. It holds:

- `settings.py`: a subclass of `RuntimeSettings` that adds its setting under `export`;
- `runtime.py`: a subclass of `Runtime` that says what it can reproduce, and writes its files;
- if it has jobs or early refusals of its own, `plan.py`, with a subclass of `ExportPlan`;
- if its files can be a base, `formats.py` and `reader.py`, as `runtime_formats.py` describes.

Its rules are in `workflow/rules/outputs/export/NAME.smk`. The modules beside the folders are what
several runtimes share.
"""
