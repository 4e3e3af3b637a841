"""Test ids that are the same in every process, as pytest-xdist requires, and `--rest`."""

import gc
import re

import pytest

# An object's address, a set's members in their hash order, and the repr of bytes.
_UNSTABLE = re.compile(r""" at 0x[0-9a-f]+|\{'[^':]*', '|\bb['"]""")
# As in a job: tokenizers are millions of lasting objects, with hardly any cycles to find.
gc.set_threshold(500_000)


def pytest_make_parametrize_id(val, argname):
    """Bytes can hold the time, as gzip's do, and so can a large number."""
    if isinstance(val, bytes) or (isinstance(val, int | float) and val > 1e9):
        return argname
    return None


def pytest_generate_tests(metafunc):
    for mark in metafunc.definition.iter_markers("parametrize"):
        if any(isinstance(given, set | frozenset) for given in (*mark.args, *mark.kwargs.values())):
            pytest.fail("A set has no fixed order. Sort the parameters.", pytrace=False)


def pytest_addoption(parser):
    parser.addoption("--rest", action="store_true", help="leave out what has passed already")


def pytest_terminal_summary(terminalreporter, config):
    passed = [report.nodeid for report in terminalreporter.stats.get("passed", ())]
    if config.pluginmanager.has_plugin("cacheprovider"):
        earlier = config.cache.get("vocabsmith/passed", []) if config.getoption("--rest") else []
        config.cache.set("vocabsmith/passed", earlier + passed)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--rest"):
        passed = set(config.cache.get("vocabsmith/passed", ()))
        items[:] = [item for item in items if item.nodeid not in passed]
    for item in items:
        has_own_ids = any("ids" in mark.kwargs for mark in item.iter_markers("parametrize"))
        if has_own_ids and _UNSTABLE.search(item.name):
            raise pytest.UsageError(f"{item.nodeid}: this id can vary. Give the case a name.")


@pytest.fixture(autouse=True)
def forget_what_jobs_share():
    """Keep what one test has loaded from reaching the next."""
    from vocabsmith.steps.check_job import _shared_base
    from vocabsmith.tokenizer.loading import _reloaded

    for remembering in (_shared_base, _reloaded):
        remembering.cache_clear()
