"""docs/inspect.md shows what `--fix` and `diff` print."""

import pytest

from helpers.damage import published
from helpers.manual import blocks
from helpers.runs import CHECKOUT, Project


@pytest.mark.slow
def test_the_sessions(tmp_path):
    def damage(spec, model):
        spec["decoder"] = None
        del model["vocab"]["Ġcat"]

    published(tmp_path / "gpt2", "gpt2")
    published(tmp_path / "broken", "gpt2", damage)
    published(
        tmp_path / "edited", "gpt2", lambda _, m: m["merges"].insert(5000, m["merges"].pop(300))
    )
    # One that starts with ... shows only a part.
    sessions = [one for one in blocks(CHECKOUT / "docs/inspect.md", "text") if "\n..." not in one]
    for session, succeeds in zip(sessions, (True, False), strict=True):
        command, _, expected = session.partition("\n")
        assert Project(tmp_path).vocabsmith(*command.split()[2:], succeeds=succeeds) == expected
