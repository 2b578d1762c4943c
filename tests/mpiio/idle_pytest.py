"""What ranks import as pytest, which is slow to load. They only need its decorators to exist."""
from types import SimpleNamespace


def _decorator(function=None, *_, **__):
    return function if callable(function) else _decorator


fixture = param = _decorator
mark = SimpleNamespace(parametrize=_decorator, timeout=_decorator)
