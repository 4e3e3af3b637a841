"""What planning knows of a result's manifest: its settings and its inputs."""

from vocabsmith.cache.job import Job
from vocabsmith.config.corpus import Corpus, is_url
from vocabsmith.config.entry import Entry
from vocabsmith.config.root import Config
from vocabsmith.corpus.downloads import redacted
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.sources import Sources


def planned_manifest(
    config: Config,
    entry: Entry,
    base: Json | None,
    sources: list[Sources],
    steps: list[Job],
    datasets: dict[str, Job],
) -> Json:
    names = [entry.corpus, *(corpus.name for corpus in sources)] if entry.corpus else []
    corpora = {name: _corpus_settings(config.corpora[name]) for name in names}
    lists = [
        {"path": job.settings["step"]["file"], "sha256": job.settings["sha256"]}
        for job in steps
        if job.stage == "vocab"
    ]
    return {
        "settings": {**entry.model_dump(exclude_none=True), "corpora": corpora},
        "inputs": {
            "base": base,
            "corpora": {corpus.name: corpus.record for corpus in sources},
            "vocabulary": lists[0] if lists else None,
            "datasets": {name: job.settings["sha256"] for name, job in datasets.items()},
        },
    }


def _corpus_settings(corpus: Corpus) -> Json:
    settings = corpus.model_dump(exclude_defaults=True, exclude={"shard_mb"})
    if corpus.files:
        settings["files"] = [redacted(item) if is_url(item) else item for item in corpus.files]
    return settings
