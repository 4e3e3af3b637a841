"""All that vocabsmith uses of Snakemake beyond its manual, each with the reason.

These are public attributes, but a release may change them. So we pin Snakemake's minor version.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Invocation:
    """What Snakemake was asked to do. The manual has no way for a workflow to find that out."""

    workflow: Any
    is_module: bool

    @classmethod
    def of(cls, workflow: Any) -> "Invocation":
        """Look at the workflow while the Snakefile is read, which alone tells a module."""
        return cls(workflow, not workflow.modifier.is_main_snakefile())

    @property
    def config_files(self) -> list[str]:
        """Those given with --configfile."""
        return list(self.workflow.overwrite_configfiles or ())

    @property
    def is_cluster_job(self) -> bool:
        """Whether this is a job on a cluster, which reads the Snakefile again."""
        return not self.workflow.is_main_process

    @property
    def has_cluster(self) -> bool:
        return bool(self.workflow.nodes)

    @property
    def has_conda(self) -> bool:
        return "conda" in map(str, self.workflow.deployment_settings.deployment_method)

    @property
    def schedules_jobs(self) -> bool:
        """Whether this is a run or a dry run, and not --summary, --delete-all-output or such."""
        return self.workflow.executor_plugin is not None

    @property
    def runs_jobs(self) -> bool:
        return self.schedules_jobs and not self.workflow.output_settings.dryrun

    @property
    def forces_rules(self) -> bool:
        """Whether -R was given."""
        return bool(self.workflow.dag_settings.forcerun)

    @property
    def forces_anything(self) -> bool:
        settings = self.workflow.dag_settings
        return bool(settings.forcerun or settings.forceall or settings.forcetargets)

    def names(self, path: Path) -> bool:
        """Whether the command line has this path as a target."""
        return path in map(Path, self.workflow.dag_settings.targets)

    def moves(self, path: str) -> bool:
        """Whether a module's prefix or a storage provider would put an output elsewhere."""
        return bool(self.workflow.modifier.modify_path(path) != path)

    def force(self, outputs: Iterable[str]) -> None:
        """Have these outputs made again if they are needed, as -R does.

        Snakemake takes a published file for up to date unless an input is newer or its own records
        say otherwise. Neither holds after an edit, or after a return to a cached config once
        `.snakemake/` is gone. A user's rule would then read the wrong tokenizer.
        """
        self.workflow.dag.forcefiles.update(outputs)

    def limit_local_rules(self) -> None:
        """Make --local-cores hold for rules that ask for `local_cores`. Snakemake reads the option
        but limits nothing by it, and would start a hundred downloads on a login node."""
        cores = self.workflow.resource_settings.local_cores or os.cpu_count()
        self.workflow.register_resource("local_cores", cores)
