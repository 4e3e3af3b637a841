"""Plan `convert`: tokenized datasets, rewritten to the new ids."""

from vocabsmith.errors import about
from vocabsmith.outputs.convert.dataset_files import dataset_files
from vocabsmith.outputs.convert.settings import ConvertEntry
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.reading.names import user_path
from vocabsmith.steps.step import step_for


def plan(entry: ConvertEntry, result: ResultPlan) -> None:
    context, earlier = result.context, dict(list(result.base.lineage.tokenizers.items())[:-1])
    hashes = result.manifest["inputs"]["datasets"] = {}
    for name, given in entry.convert.items():
        source = context.root / user_path(given)
        with about(f"tokenizers.{result.name}.convert"):
            files = context.fingerprints(dataset_files(source), given)
        job = context.graph.add(
            "outputs.convert.jobs.convert_dataset",
            f"Converting {given}",
            {
                "source": source,
                "same_split": all(step_for(settings).keeps_splits for settings in entry.chain),
                "names": list(earlier),
                "id_fields": result.base.id_fields,
                "accept": entry.checks.accept,
            },
            {**result.tokenizers, "earlier": list(earlier.values())},
            gigabytes=sum(file.size for file in files) / 1e9,
            user_files=files,
            is_heavy=True,
        )
        result.published[f"datasets/{name}"] = job / "dataset"
        result.add_to_report(job, "datasets", name)
        hashes[name] = {str(file.path): file.sha256 for file in files}
