"""An adapter fits one framework to the CPU device, or to --gpu. Each is a file of this folder that defines `ADAPTER`.

It is loaded when its framework is about to be, so it must not import the framework at its top.
"""

import copy
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Literal, NoReturn, TypeVar

from warpcheck._device import fold_frames_under, is_on_gpu, refuse

Function = TypeVar("Function", bound=Callable[..., Any])
Hook = Callable[[Any], None]


def _numbers_of(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


@dataclass
class Adapter:
    name: str
    tested: Sequence[str]  # Versions, from the oldest. Older ones are refused, and newer ones are tried.
    version_of: Callable[[Any], str] = lambda module: str(module.__version__)
    packages: Sequence[str] = ()  # Those beside the framework's own whose frames reports leave out.
    _preparations: list[Callable[[], None]] = field(default_factory=list)

    def before_import(self, prepare: Callable[[], None]) -> Callable[[], None]:
        """Decorates a function that runs before the framework's first line, for example to set variables."""
        self._preparations.append(prepare)
        return prepare

    def after_import(self, module: str, only_on: Literal["cpu", "gpu"] | None = None) -> Callable[[Hook], Hook]:
        """Decorates a function that is given the module once that has run. If it raises, the run is refused."""

        def add(hook: Hook) -> Hook:
            if only_on in (None, "gpu" if is_on_gpu() else "cpu"):
                _hooks.setdefault(module, []).append((self, hook))
            return hook

        return add

    def refuse(self, cause: str) -> NoReturn:
        refuse(
            f"the adapter for {self.name} does not fit the installed version: {cause}",
            f"it was tested with {self.name} {' and '.join(self.tested)}",
            ends_process=True,
        )

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Turns any exception into a refusal."""
        try:
            yield
        except Exception as error:
            self.refuse(f"{type(error).__name__}: {error}")

    def _check_version(self, module: ModuleType) -> None:
        version = self.version_of(module)
        if _numbers_of(version) < _numbers_of(self.tested[0]):
            self.refuse(f"{version} is too old")


_hooks: dict[str, list[tuple[Adapter, Hook]]] = {}
_loaded: set[str] = set()


def replace(owner: object, name: str) -> Callable[[Function], Function]:
    """Decorates a function that takes the place of `owner.name`, and is given the original as its first argument."""
    original = getattr(owner, name)

    def install(function: Function) -> Function:
        @functools.wraps(original)
        def replacement(*arguments: Any, **keywords: Any) -> Any:
            return function(original, *arguments, **keywords)

        setattr(owner, name, replacement)
        return function

    return install


def _load(file: str, framework: ModuleType) -> None:
    _loaded.add(file)
    if not os.path.exists(os.path.join(__path__[0], file + ".py")):
        refuse(f"the Python package {framework.__name__} is not supported", ends_process=True)
    adapter: Adapter = importlib.import_module(f"{__name__}.{file}").ADAPTER
    _hooks.setdefault(framework.__name__, []).insert(0, (adapter, adapter._check_version))
    with adapter.fitting():
        own = os.path.dirname(framework.__file__ or "")
        installed = own.rsplit("/", framework.__name__.count(".") + 1)[0]
        for folder in (own, *(os.path.join(installed, package) for package in adapter.packages)):
            fold_frames_under(folder)
        for prepare in adapter._preparations:
            prepare()


def find_spec(own_finder: object, name: str, path: Sequence[str] | None, file: str | None) -> ModuleSpec | None:
    """Finds a module as the other finders do, and makes its adapter's hooks run with it."""
    if file is None and name not in _hooks:
        return None
    finders = [finder for finder in sys.meta_path if finder is not own_finder and hasattr(finder, "find_spec")]
    spec = next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)
    if spec is None or spec.loader is None:
        return spec
    execute = spec.loader.exec_module

    def execute_with_hooks(module: ModuleType) -> None:
        if file is not None and file not in _loaded:
            _load(file, module)
        execute(module)
        for adapter, hook in _hooks.get(name, []):
            with adapter.fitting():
                hook(module)

    spec.loader = copy.copy(spec.loader)
    spec.loader.exec_module = execute_with_hooks  # type: ignore[method-assign]
    return spec
