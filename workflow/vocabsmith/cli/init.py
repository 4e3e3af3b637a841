"""`vocabsmith init`"""

import shutil
from pathlib import Path

from vocabsmith.cli.workflow_files import DEFAULT_CONFIG, workflow_folder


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
