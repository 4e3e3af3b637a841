"""Real Snakemake runs in a folder of their own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.feather
import yaml

CHECKOUT = Path(__file__).parents[2]


@dataclass
class Project:
    folder: Path
    environment: dict = field(default_factory=lambda: dict(os.environ))

    @property
    def results(self):
        return self.folder / "results"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def command(self, config, *options, cores=2):
        self.write("config.yaml", yaml.safe_dump(config, allow_unicode=True, sort_keys=False))
        snakemake = [sys.executable, "-m", "snakemake", "-s", CHECKOUT / "Snakefile"]
        return [*snakemake, "--cores", str(cores), "--configfile", "config.yaml", *options]

    def execute(self, command, *, succeeds=True, **options):
        """The command's output, both streams together."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
        assert "Traceback" not in done.stdout, done.stdout[-6000:]
        return done.stdout

    def run(self, config, *options, cores=2, succeeds=True):
        return self.execute(self.command(config, *options, cores=cores), succeeds=succeeds)

    def vocabsmith(self, *arguments, succeeds=True):
        return self.execute([sys.executable, "-m", "vocabsmith", *arguments], succeeds=succeeds)

    def json(self, name, file="report.json"):
        return json.loads((self.results / name / file).read_bytes())

    def table(self, name, file):
        return pyarrow.feather.read_table(self.results / name / f"{file}.arrow").to_pydict()

    def outputs(self, name):
        """The bytes that must be the same on every run."""
        folder = self.results / name
        files = [*folder.glob("tokenizer/*"), *folder.glob("*.arrow")]
        assert files, f"{folder} has no result"
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}

    def store(self):
        """Each cached file, with what shows whether it was written again."""
        files = (path for path in (self.results / ".store").rglob("*") if path.is_file())
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    def finished(self, rule):
        return set((self.results / ".store" / rule).glob("*/checksums.json"))

    def log(self):
        """Snakemake's own, of the latest run."""
        return max(self.folder.glob(".snakemake/log/*")).read_text()
