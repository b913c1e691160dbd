"""CuPy. Its pools give each array an allocation of its own, and launches of the program's own kernels are labelled."""

import hashlib
import inspect
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from itertools import repeat
from typing import Any

from warpcheck._device import cache_folder, library
from warpcheck.adapters import Adapter, replace
from warpcheck.labels import Array, Dialect, Labels, scalar_facts

ADAPTER = Adapter("CuPy", tested=("14.2.0",), packages=("cupyx", "cupy_backends"))

DIALECT = Dialect(wording=(("as its third parameter", "as `shared_mem`"),))


@ADAPTER.before_import
def _use_a_private_cache() -> None:
    os.environ["CUPY_CACHE_DIR"] = str(cache_folder("cupy"))


def _line_directive(line: int, file: str) -> str:
    quoted = file.replace("\\", "\\\\").replace('"', '\\"')
    return f'#line {line} "{quoted}"'


@ADAPTER.after_import("cupy.cuda.compiler")
def _keep_ptx_from_nvcc(module: Any) -> None:
    @replace(module, "compile_using_nvcc")
    def compile_using_nvcc(original: Any, source: str, options: Sequence[str] = (), *rest: Any, **keywords: Any) -> Any:
        if keywords.get("code_type") != "cubin":
            return original(source, options, *rest, **keywords)
        # CuPy deletes the file that it compiles.
        file = cache_folder("sources") / f"{hashlib.sha256(source.encode()).hexdigest()[:12]}.cu"
        file.write_text(source, encoding="utf-8")
        keywords.update(code_type="ptx", separate_compilation=False)
        ptx = original(f"{_line_directive(1, str(file))}\n{source}", (*options, "-lineinfo"), *rest, **keywords)
        return (ptx.encode() if isinstance(ptx, str) else ptx) + b"\0"


def _substitute(modules: Iterable[Any], subclass: type) -> None:
    """CuPy's classes are compiled, and cannot be changed. So programs are given a subclass under the same name."""
    base = subclass.__bases__[0]
    for module in modules:
        setattr(module, base.__name__, subclass)
        subclass.__module__ = module.__name__
    subclass.__name__ = subclass.__qualname__ = base.__name__


@ADAPTER.after_import("cupy", only_on="gpu")
def _follow_pools(cupy: Any) -> None:
    memory = cupy.cuda.memory
    mark_array, mark_freed = library().warpcheck_mark_array, library().warpcheck_mark_freed

    class Lease:
        """Owns an array's memory, and says when that goes back to the pool."""

        def __init__(self, pooled: Any) -> None:
            self._pooled = pooled

        def __del__(self) -> None:
            mark_freed(self._pooled.ptr)

    class MemoryPool(memory.MemoryPool):  # type: ignore[misc, name-defined]
        def malloc(self, size: int) -> Any:
            pooled = super().malloc(size)
            if size == 0:
                return pooled
            mark_array(pooled.ptr, size)
            return memory.MemoryPointer(
                memory.UnownedMemory(pooled.ptr, pooled.mem.size, Lease(pooled), pooled.device_id), 0
            )

    _substitute((memory, cupy.cuda), MemoryPool)
    cupy._default_memory_pool = MemoryPool()
    cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc)


@ADAPTER.after_import("cupy", only_on="cpu")
def _stand_in_for_pools(cupy: Any) -> None:
    memory = cupy.cuda.memory
    allocate, free = library().warpcheck_allocate, library().warpcheck_free

    class MemoryPool(memory.MemoryPool):  # type: ignore[misc, name-defined]
        def __init__(self, allocator: Callable[[int], Any] | None = None) -> None:
            super().__init__(allocator)
            self._sizes: dict[int, int] = {}
            self._used: Counter[int] = Counter()
            self._own_allocator = allocator

        def malloc(self, size: int) -> Any:
            if self._own_allocator is not None:
                return self._own_allocator(size)
            return memory.PythonFunctionAllocator(self._take, self._give_back).malloc(size)

        def _take(self, size: int, device: int) -> int:
            counted, limit = size + -size % 512, self.get_limit()  # As CuPy counts it.
            is_allowed = not limit or self._used[device] + counted <= limit
            address: int = is_allowed and allocate(size, device, cupy.cuda.get_current_stream().ptr)
            if not address:
                raise memory.OutOfMemoryError(size, self._used[device], limit)
            self._sizes[address] = counted
            self._used[device] += counted
            return address

        def _give_back(self, address: int, device: int) -> None:
            self._used[device] -= self._sizes.pop(address)
            free(address, 0, device, None)

        def used_bytes(self) -> int:
            return self._used[cupy.cuda.runtime.getDevice()]

        total_bytes = used_bytes

    class MemoryAsyncPool(memory.MemoryAsyncPool):  # type: ignore[misc, name-defined]
        def malloc(self, size: int) -> Any:
            return memory.malloc_async(size)

    for subclass in (MemoryPool, MemoryAsyncPool):
        _substitute((memory, cupy.cuda), subclass)
    cupy._default_memory_pool = MemoryPool()
    cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc)


def _arrays_among(names: Iterable[str], values: Iterable[Any]) -> list[Array]:
    return [
        Array(name, each.data.ptr, str(each.dtype), size, each.shape, [step // size for step in each.strides])
        for name, each in zip(names, values, strict=False)
        if isinstance(each, sys.modules["cupy"].ndarray) and (size := each.itemsize)
    ]


def _labels(names: Sequence[str], values: Sequence[Any]) -> Labels:
    return Labels(DIALECT, _arrays_among(names, values), scalar_facts(zip(names, values, strict=False)))


def _labels_of_raw(values: Sequence[Any]) -> Labels:
    return Labels(DIALECT._replace(is_cuda_cpp=True), _arrays_among(repeat(""), values))


@ADAPTER.after_import("cupyx.jit._compile")
def _transpile_with_lines(module: Any) -> None:
    # The function's file, and the number of lines before those that CuPy parses.
    origin: ContextVar[tuple[str, int]] = ContextVar("origin")

    @replace(module, "_transpile_func_obj")
    def transpile_function(original: Any, function: Any, *rest: Any, **keywords: Any) -> Any:
        code = getattr(function, "__code__", None)
        if code is None:
            return original(function, *rest, **keywords)
        token = origin.set((code.co_filename, 0 if code.co_name == "<lambda>" else code.co_firstlineno - 1))
        try:
            return original(function, *rest, **keywords)
        finally:
            origin.reset(token)

    @replace(module, "_transpile_stmt")
    def transpile_statement(original: Any, statement: Any, *rest: Any) -> list[Any]:
        file, skipped = origin.get()
        marker = _line_directive(skipped + getattr(statement, "lineno", 1), file)
        return [piece for code in original(statement, *rest) for piece in (marker, code)]


@ADAPTER.after_import("cupyx.jit._interface")
def _label_transpiled_launches(module: Any) -> None:
    @replace(module._JitRawKernel, "__call__")
    def launch(original: Any, kernel: Any, grid: Any, block: Any, args: Any, *rest: Any, **keywords: Any) -> None:
        with _labels(list(inspect.signature(kernel._func).parameters), args):
            original(kernel, grid, block, args, *rest, **keywords)


@ADAPTER.after_import("cupy")
def _label_launches(cupy: Any) -> None:
    class RawKernel(cupy.RawKernel):  # type: ignore[misc]
        def __call__(self, grid: Any, block: Any, args: Sequence[Any], **keywords: Any) -> None:
            with _labels_of_raw(args):
                super().__call__(grid, block, args, **keywords)

    class KernelOfModule:
        """Passes for the RawKernel that it holds, which compiled code has made."""

        __class__ = RawKernel

        def __init__(self, kernel: Any) -> None:
            vars(self).update(_held=kernel)

        def __getattr__(self, name: str) -> Any:
            return getattr(self._held, name)

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(self._held, name, value)

        def __reduce_ex__(self, protocol: Any) -> Any:
            return next, (iter([self._held]),)

        def __call__(self, grid: Any, block: Any, args: Sequence[Any], **keywords: Any) -> None:
            with _labels_of_raw(args):
                self._held(grid, block, args, **keywords)

    class RawModule(cupy.RawModule):  # type: ignore[misc]
        def get_function(self, name: str) -> KernelOfModule:
            return KernelOfModule(super().get_function(name))

    class ElementwiseKernel(cupy.ElementwiseKernel):  # type: ignore[misc]
        def __call__(self, *values: Any, **keywords: Any) -> Any:
            with _labels([each.name for each in self.in_params + self.out_params], values):
                return super().__call__(*values, **keywords)

    class ReductionKernel(cupy.ReductionKernel):  # type: ignore[misc]
        def __call__(self, *values: Any, **keywords: Any) -> Any:
            with _labels([each.name for each in self.in_params + self.out_params], values):
                return super().__call__(*values, **keywords)

    for subclass in (RawKernel, RawModule, ElementwiseKernel, ReductionKernel):
        _substitute((cupy,), subclass)
