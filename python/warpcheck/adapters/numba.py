"""numba-cuda. Its kernels are compiled with their lines into a private cache, and each launch is labelled."""

import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from warpcheck._device import cache_folder
from warpcheck.adapters import Adapter, replace
from warpcheck.labels import Array, Dialect, Labels

# Numba's own CUDA target, which numba-cuda replaces, has no version.
ADAPTER = Adapter(
    "numba-cuda",
    tested=("0.30.4",),
    version_of=lambda module: getattr(sys.modules.get("numba_cuda"), "__version__", "0.0"),
    packages=("numba", "../numba"),
)

DIALECT = Dialect(
    wording=(
        ("__syncthreads()", "cuda.syncthreads()"),
        ("__syncwarp", "cuda.syncwarp"),
        ("__threadfence", "cuda.threadfence"),
        ("as its third parameter", "as its fourth subscript"),
    )
)


@dataclass
class _Arguments:
    """Those of the launch that is being prepared."""

    names: Iterator[str]
    arrays: list[Array] = field(default_factory=list)


_arguments: ContextVar[_Arguments] = ContextVar("arguments")
_assigned: ContextVar[str] = ContextVar("assigned", default="")  # The variable whose value is being compiled.


@ADAPTER.before_import
def _turn_off_the_simulator() -> None:
    # It would run kernels unchecked. Numba has read its variables already.
    os.environ["NUMBA_ENABLE_CUDASIM"] = "0"
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()


@ADAPTER.after_import("numba.cuda.dispatcher")
def _compile_with_lines(module: Any) -> None:
    @replace(module, "compile_cuda")
    def compile_cuda(original: Any, *arguments: Any, debug: bool = False, **keywords: Any) -> Any:
        return original(*arguments, debug=debug, **{**keywords, "lineinfo": not debug})

    @replace(module.CUDACacheImpl, "__init__")
    def make_cache(original: Any, cache: Any, function: Any) -> None:
        original(cache, function)
        with ADAPTER.fitting():
            key = hashlib.sha256(os.fsencode(cache.locator.get_cache_path())).hexdigest()[:16]
            cache.locator.get_cache_path = lambda: str(cache_folder("numba") / key)


@ADAPTER.after_import("numba.cuda.lowering")
def _follow_assignments(module: Any) -> None:
    @replace(module.Lower, "lower_assign")
    def lower_assign(original: Any, lowering: Any, kind: Any, statement: Any) -> Any:
        _assigned.set(statement.target.name.partition(".")[0])
        return original(lowering, kind, statement)


@ADAPTER.after_import("numba.cuda.cudaimpl")
def _name_shared_arrays(module: Any) -> None:
    @replace(module, "_get_unique_smem_id")
    def symbol_of_array(original: Any, prefix: str) -> str:
        symbol, name = str(original(prefix)), _assigned.get()
        # This is how C++ spells a function's static variable, which reports show by its own name.
        return f"_ZZ{len(symbol)}{symbol}vE{len(name)}{name}" if name.isascii() and name.isidentifier() else symbol


def _array_of(name: str, array_type: Any, fields: list[Any]) -> Array:
    """Numba passes five fields, which end with the size of an item and the address, and then the layout."""
    size, address, *layout = map(int, fields[3:])
    shape, strides = layout[: array_type.ndim], layout[array_type.ndim :]
    size = max(size, 1)
    return Array(name, address, str(array_type.dtype), size, shape, [stride // size for stride in strides])


@ADAPTER.after_import("numba.cuda.dispatcher")
def _label_launches(module: Any) -> None:
    @replace(module._Kernel, "launch")
    def launch_kernel(original: Any, kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        token = _arguments.set(_Arguments(iter(getattr(kernel, "warpcheck_names", ()))))
        try:
            return original(kernel, *arguments, **keywords)
        finally:
            _arguments.reset(token)

    # A kernel that comes from the cache does not know its function.
    @replace(module.CUDADispatcher, "add_overload")
    def add_overload(original: Any, dispatcher: Any, kernel: Any, *rest: Any) -> Any:
        kernel.warpcheck_names = list(inspect.signature(dispatcher.py_func).parameters)
        return original(dispatcher, kernel, *rest)

    @replace(module._Kernel, "_prepare_args")
    def prepare(original: Any, kernel: Any, kind: Any, value: Any, stream: Any, undo: Any, fields: list[Any]) -> None:
        arguments = _arguments.get(None) or _Arguments(iter(()))
        names, first = arguments.names, len(fields)
        name = next(names, "an argument")
        # The original calls this again for each member of a tuple.
        arguments.names = (f"{name}[{index}]" for index in count())
        original(kernel, kind, value, stream, undo, fields)
        arguments.names = names
        if isinstance(kind, module.types.Array) and len(fields) - first == 5 + 2 * kind.ndim:
            arguments.arrays.append(_array_of(name, kind, fields[first:]))

    @replace(module, "launch")
    def launch(original: Any, *arguments: Any) -> Any:
        with Labels(DIALECT, _arguments.get().arrays):
            return original(*arguments)
