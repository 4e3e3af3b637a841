"""Where the Snakefile, the demo and the profiles are."""

from pathlib import Path

DEFAULT_CONFIG = Path("config/config.yaml")


def workflow_folder() -> Path:
    """The checkout; or, in an installed wheel, its copy of the same files."""
    package = Path(__file__).parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]
