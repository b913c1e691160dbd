"""numba-cuda. Its kernels are compiled with their lines into a private cache, and each launch is labelled."""

import hashlib
import inspect
import os
import sys
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from warpcheck._device import cache_folder
from warpcheck.adapters import Adapter, replace
from warpcheck.labels import Array, Dialect, Labels, scalar_facts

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

# Numba takes these two functions from the device runtime, where they call into a GPU's driver. The handle is the
# address of a cooperative launch's workspace. Each barrier adds 2^31 in all to its second word.
_GRID_BARRIER = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 low, high;
  .reg .b64 address;
  mov.b32 high, %envreg1;
  mov.b32 low, %envreg2;
  mov.b64 address, {low, high};
  st.param.b64 [handle], address;
  ret;
}
.visible .func (.param .b32 error) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .b32 x, y, z, step, before, now;
  .reg .b64 address;
  .reg .pred is_so;
  ld.param.b64 address, [handle];
  barrier.sync 0;
  mov.b32 x, %tid.x; mov.b32 y, %tid.y; mov.b32 z, %tid.z;
  or.b32 x, x, y; or.b32 x, x, z;
  setp.ne.u32 is_so, x, 0;
  @is_so bra DONE;
  mov.b32 x, %nctaid.x; mov.b32 y, %nctaid.y; mov.b32 z, %nctaid.z;
  mul.lo.u32 x, x, y; mul.lo.u32 x, x, z;
  sub.u32 step, 0x80000001, x;
  mov.b32 x, %ctaid.x; mov.b32 y, %ctaid.y; mov.b32 z, %ctaid.z;
  or.b32 x, x, y; or.b32 x, x, z;
  setp.eq.u32 is_so, x, 0;
  selp.b32 step, step, 1, is_so;
  atom.add.release.gpu.u32 before, [address + 4], step;
WAIT:
  ld.acquire.gpu.u32 now, [address + 4];
  xor.b32 now, now, before;
  setp.ge.s32 is_so, now, 0;
  @is_so bra WAIT;
DONE:
  barrier.sync 0;
  st.param.b32 [error], 0;
  ret;
}
"""


@dataclass
class _Arguments:
    """Those of the launch that is being prepared."""

    names: Iterator[str]
    arrays: list[Array] = field(default_factory=list)
    others: list[tuple[str, object]] = field(default_factory=list)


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


@ADAPTER.after_import("numba.cuda.codegen")
def _link_as_ptx(module: Any) -> None:
    # Link-time optimisation fails where Numba's lines meet those of code that NVRTC has compiled.
    @replace(module.CUDACodeLibrary, "get_cubin")
    def get_cubin(original: Any, code: Any, *arguments: Any, **keywords: Any) -> Any:
        asked, code._lto = code._lto, False
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The CUDA driver version is older")  # It loads any PTX.
                return original(code, *arguments, **keywords)
        finally:
            code._lto = asked

    @replace(module.CUDACodeLibrary, "_link_all")
    def link_all(original: Any, code: Any, linker: Any, *arguments: Any, **keywords: Any) -> None:
        if needs_runtime := code.needs_cudadevrt:
            linker.add_ptx(_GRID_BARRIER)
        code.needs_cudadevrt = False
        try:
            original(code, linker, *arguments, **keywords)
        finally:
            code.needs_cudadevrt = needs_runtime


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
        else:
            arguments.others.append((name, value))

    @replace(module, "launch")
    def launch(original: Any, *arguments: Any) -> Any:
        given = _arguments.get()
        with Labels(DIALECT, given.arrays, scalar_facts(given.others)):
            return original(*arguments)
