"""Groups stay small, and never wait for each other in a circle."""

from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from helpers.families import small_tokenizer
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.pipeline.jobs.messages import Messages
from vocabsmith.pipeline.planning.plan import make_plan
from vocabsmith.tokenizer.files import save_tokenizer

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
    submission = {job.key: job.group or job.key for job in plan.jobs.values()}
    waits = defaultdict(set)
    for job in plan.jobs.values():
        sources = {submission[key] for key in job.upstream_keys}
        waits[submission[job.key]] |= sources - {submission[job.key]}
    assert len(list(TopologicalSorter(waits).static_order())) == len(set(submission.values()))


def test_a_group_is_one_entry_or_one_merge(plan):
    groups = defaultdict(Counter)
    for job in plan.jobs.values():
        if job.group:
            groups[job.group][job.rule] += 1
    assert {"read_files": 32, "count_words": 32, "merge_counts": 1} in groups.values()
    steps = ("subset", "count_tokens", "reorder", "check_tokenizer", "write_report")
    assert dict.fromkeys(steps, 1) in groups.values()
    for name, rules in groups.items():
        assert rules["merge_counts"] + rules["write_report"] <= 1
        assert rules.total() <= (65 if name.startswith("text") else 10)
    assert not any(job.group for job in plan.jobs.values() if job.is_local or job.is_heavy)


def test_a_failure_that_a_retry_made_good_is_not_shown(plan):
    retried, failed = [job for job in plan.jobs.values() if job.rule == "count_words"][:2]
    messages = Messages(plan.results)
    messages.leave(retried.key, "Out of memory.", is_failure=True)
    messages.leave(failed.key, "Bad input.", is_failure=True)
    with plan.results.building(plan.results.root / retried.folder) as draft:
        (draft / "words").mkdir()
    assert messages.collected(plan.jobs) == ["Bad input."]
