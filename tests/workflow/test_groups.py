"""Groups stay small, and never wait for each other in a circle."""

from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from families import small_tokenizer
from vocabsmith.cache.folders import write_atomically
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.planning.plan import make_plan
from vocabsmith.planning.resources import LOCAL_STAGES
from vocabsmith.stages.messages import collected, tell
from vocabsmith.tokenizer.saving import save_tokenizer

SIZES = list(range(300, 500, 10))
CORPORA = {
    "files": {"files": ["many"], "shard_mb": 0.001},
    "large": {"files": ["large.txt"], "shard_mb": 0.001, "holdout": "held"},
    "held": {"files": ["many/0.txt"]},
    "mix": {"mix": {"files": 1, "large": 2}},
}
TOKENIZERS = {
    "counted": {"base": "base", "corpus": "files", "steps": []},
    "subsets": {
        "base": "base",
        "corpus": "files",
        "steps": [{"subset": {"size": SIZES}}, {"reorder": {"by": "frequency"}}],
    },
    "trained": {"corpus": "mix", "steps": [{"train": {"size": SIZES}}]},
    # Each of these counts again, after its parent's steps.
    "child": {"base": "trained-400", "corpus": "files", "steps": [{"subset": {"size": 300}}]},
    "grandchild": {"base": "child", "corpus": "large", "steps": [{"extend": {"add": 5}}]},
}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("groups"))
        save_tokenizer(small_tokenizer("byte-level"), Path("base"))
        Path("many").mkdir()
        for number in range(70):
            Path(f"many/{number}.txt").write_text(f"document {number}\n" * 70)
        Path("large.txt").write_text("one document\n" * 3000)
        yield make_plan(validate(Config, {"corpora": CORPORA, "tokenizers": TOKENIZERS}))


def test_groups_have_no_cycle(plan):
    submission = {job.output: job.group or job.key for job in plan.jobs.values()}
    waits = defaultdict(set)
    for job in plan.jobs.values():
        sources = {submission[output] for role in job.inputs.values() for output in role}
        waits[submission[job.output]] |= sources - {submission[job.output]}
    assert len(list(TopologicalSorter(waits).static_order())) == len(set(submission.values()))


def test_a_group_is_one_entry_or_one_merge(plan):
    groups = defaultdict(Counter)
    for job in plan.jobs.values():
        if job.group:
            groups[job.group][job.stage] += 1
    assert {"shard": 32, "count": 32, "merge": 1} in groups.values()
    assert {"subset": 1, "frequencies": 1, "reorder": 1, "check": 1, "report": 1} in groups.values()
    for name, stages in groups.items():
        assert stages["merge"] + stages["report"] <= 1
        assert stages.total() <= (65 if name.startswith("text") else 10)
        assert not LOCAL_STAGES & set(stages)


def test_every_job_asks_for_resources(plan):
    assert all(min(job.threads, job.memory_mb, job.minutes) > 0 for job in plan.jobs.values())


def test_a_failure_that_a_retry_made_good_is_not_shown(plan):
    retried, failed = [job for job in plan.jobs.values() if job.stage == "count"][:2]
    tell(plan.results, retried, "Out of memory.")
    tell(plan.results, failed, "Bad input.")
    write_atomically(plan.results.root / retried.output, "{}")
    assert collected(plan.results, plan.jobs) == ["Bad input."]
