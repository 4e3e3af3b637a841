"""Plan `adapters`. Their files are read only if an entry has some."""

from pathlib import Path
from typing import Any

from vocabsmith.errors import about
from vocabsmith.model.loading import require_torch
from vocabsmith.outputs.adapters.settings import AdaptersEntry
from vocabsmith.outputs.output import ResultPlan


def plan(entry: AdaptersEntry, result: ResultPlan) -> None:
    for name in entry.adapters:
        from vocabsmith.outputs.adapters.sources import find_adapter

        with about(f"tokenizers.{result.name}.adapters.{name}"):
            require_torch("checking an adapter", "peft")
            found = find_adapter(entry, result, entry.adapters[name])
        files, root = result.base.model, result.context.results.root
        assert files, "the config refuses adapters without a model"
        inputs = {**result.tokenizers, "source": files.stored, "original": found.stored}
        inputs["model"] = result.model
        details: dict[str, Any] = {
            "context": {"source": files.folder, "original": found.folder},
            "user_files": [*files.files, *found.files],
            "gigabytes": files.gigabytes,
        }
        # An adapter is shared, so it names no path outside the working directory.
        model_name = (Path() if root.is_absolute() else root) / result.name / "model"
        written = result.context.graph.add(
            "outputs.adapters.jobs.write_adapter",
            f"Writing the adapter {name} of {result.name}",
            {
                "label": entry.adapters[name],
                "model_name": model_name.as_posix(),
                "is_tuned": bool(entry.tuning),
            },
            inputs,
            **details,
        )
        checked = result.context.graph.add(
            "outputs.adapters.jobs.check_adapter",
            f"Checking the adapter {name} of {result.name}",
            {"name": name},
            {**inputs, "adapter": written / "adapter", "samples": result.corpora.held_out()},
            is_heavy=True,
            **details,
        )
        result.published[f"adapters/{name}"] = written / "adapter"
        result.add_to_report(written, "adapters", name)
        result.add_to_report(checked)
        result.manifest["inputs"].setdefault("adapters", {})[name] = found.record
