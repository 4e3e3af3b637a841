"""Put a bug into the product's source for the length of a test."""

import importlib
import inspect
from functools import cached_property


def put_in(monkeypatch, module, old, new):
    """Swap the code of each function that the change touches, wherever it has been imported."""
    module = importlib.import_module(f"vocabsmith.{module}")
    source, changed = inspect.getsource(module), dict(vars(module))
    assert source.count(old) == 1, "the product has changed: move this bug"
    exec(compile(source.replace(old, new), module.__file__, "exec"), changed)
    pairs = [(vars(module), changed)]
    pairs += [(vars(v), vars(changed[k])) for k, v in vars(module).items() if inspect.isclass(v)]
    for before, after in pairs:
        for name in before:
            function = _function_of(before[name])
            if inspect.isfunction(function) and function.__code__.co_filename == module.__file__:
                monkeypatch.setattr(function, "__code__", _function_of(after[name]).__code__)


def _function_of(member):
    if isinstance(member, cached_property):
        return member.func
    return member.fget if isinstance(member, property) else member
