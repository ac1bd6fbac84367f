"""A private copy of EKO's formula modules, run as plain Python.

Importing `eko` wraps every formula in numba, which compiles for minutes on first use. numba's own switch,
`NUMBA_DISABLE_JIT`, would also slow every other package in the process. So the modules are executed here
with an `__import__` of their own, and neither `sys.modules`, the environment nor numba is touched.
"""

import builtins
import importlib.util
import threading
from collections.abc import Sequence
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

_NUMBA = SimpleNamespace(njit=lambda **_: lambda function: function, typed=SimpleNamespace(List=list))
# These packages' `__init__` only import siblings: the runner, or megabytes of N3LO formulae.
_LEFT_EMPTY = ("eko", "eko.io", "eko.quantities", "unpolarized.space_like")
_MODULES: dict[str, ModuleType] = {}
_LOCK = threading.RLock()


def _import(name: str, scope: Any = None, _: Any = None, names: Sequence[str] = (), level: int = 0) -> Any:
    if level:
        name = importlib.util.resolve_name("." * level + name, scope["__package__"])
    if name == "numba":
        return _NUMBA
    return module(name) if name.partition(".")[0] in ("eko", "ekore") else __import__(name, fromlist=names)


def _source(name: str) -> Path | None:
    top, *parts = name.split(".")
    spec = importlib.util.find_spec(top)
    assert spec is not None and spec.origin is not None, "eko is not installed"
    folder = Path(spec.origin).parent.joinpath(*parts[:-1])
    spec = PathFinder.find_spec(parts[-1], [str(folder)]) if parts else spec
    return Path(spec.origin) if spec and spec.origin else None


def module(name: str) -> Any:
    """The uncompiled module of `eko` or `ekore` with this full name."""
    with _LOCK:
        if name not in _MODULES:
            _load(name)
        return _MODULES[name]


def _load(name: str) -> None:
    source = _source(name)
    if source is None:
        raise AttributeError(name)
    _MODULES[name] = ModuleType(f"{__name__}.{name}")
    scope = vars(_MODULES[name])
    scope.update(__builtins__={**vars(builtins), "__import__": _import}, __package__=name.rpartition(".")[0])
    if source.stem == "__init__":
        scope.update(__package__=name, __getattr__=lambda child: module(f"{name}.{child}"))
    if not name.endswith(_LEFT_EMPTY):
        code = SourceFileLoader(name, str(source)).get_code(name)
        assert code is not None
        exec(code, scope)
