"""`vocabsmith clean`: remove the cached jobs that a config does not use."""

import re
import shutil
import sys
import uuid
from collections import defaultdict
from pathlib import Path

from snakemake.utils import update_config
from tqdm import tqdm

from vocabsmith.cli.run import DEFAULT_CONFIG
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.keys.code_versions import workflow_folder
from vocabsmith.pipeline.planning.plan import Plan, make_plan
from vocabsmith.pipeline.store import KEY
from vocabsmith.reading.config_files import read_config


def clean(files: list[Path], *, dry_run: bool, confirmed: bool) -> int:
    if any(Path(".snakemake/locks").glob("*")):
        raise VocabsmithError(
            "A run is using this folder. Wait for it; or, if it was killed, run "
            "`vocabsmith run --unlock` first."
        )
    root = Path() if files or DEFAULT_CONFIG.is_file() else workflow_folder()
    files = files or [root / DEFAULT_CONFIG]
    settings: Json = {}
    for file in files:
        update_config(settings, read_config(file))
    plan = make_plan(config := validate(Config, settings), root)
    if any(Path(".snakemake/conda").glob("*")):
        plan.jobs.update(make_plan(config, root, has_conda=True).jobs)
    if not dry_run:
        plan.results.lock()
    unused = _unused(plan)
    source = " and ".join(map(str, files))
    if not unused:
        print(f"Nothing to remove: {source} uses everything in {plan.results.store}.")
        return 0
    sizes = {kind: sum(map(_bytes, paths)) for kind, paths in unused.items()}
    print(f"Cached jobs that {source} does not use:")
    for kind, paths in unused.items():
        print(f"{kind:20}{len(paths):8,}{_readable(sizes[kind]):>10}")
    print(f"Removing them frees {_readable(sum(sizes.values()))}. Published results stay.")
    asks = sys.stdin.isatty() and not confirmed
    if dry_run or (asks and input("Remove them? [y/N] ").strip().lower() not in ("y", "yes")):
        return 0
    _remove(plan, [path for paths in unused.values() for path in paths])
    print("Removed.")
    return 0


def _unused(plan: Plan) -> dict[str, list[Path]]:
    unused = defaultdict(list)
    for folder in sorted(plan.results.store.glob("*/*")):
        if folder.name not in plan.jobs:
            unused[folder.parent.name].append(folder)
    # A download that this config still wants can be resumed.
    resumable = {job.context.get("partial") for job in plan.jobs.values()}
    for leftover in plan.results.scratch.glob("*"):
        if leftover / "partial" not in resumable:
            unused["unfinished"].append(leftover)
    return unused


def _remove(plan: Plan, paths: list[Path]) -> None:
    plan.results.scratch.mkdir(exist_ok=True)
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            # Half a job's folder must never be left where a run would find it.
            shutil.rmtree(path.rename(plan.results.scratch / uuid.uuid4().hex))
        else:
            path.unlink()
    for file in (*plan.results.state.glob("*/*"), *plan.results.logs.rglob("*.*")):
        if re.fullmatch(KEY, file.stem) and file.stem not in plan.jobs:
            file.unlink()


def _bytes(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path, *path.rglob("*")) if not file.is_dir())


def _readable(size: int) -> str:
    return str(tqdm.format_sizeof(size, "B"))
