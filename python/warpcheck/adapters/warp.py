"""Warp. Its modules are compiled to PTX with their Python lines into a private cache, and each launch is labelled."""

import ctypes
import hashlib
import inspect
import os
from collections.abc import Iterator, Sequence
from typing import Any

from warpcheck._device import cache_folder, library
from warpcheck.adapters import Adapter, replace
from warpcheck.labels import Array, Dialect, Labels, scalar_facts

ADAPTER = Adapter("Warp", tested=("1.20.1",))

# Warp has no barriers but those within its operations on tiles.
DIALECT = Dialect(
    wording=[
        (f"put a {barrier} between the two, or use atomics", "give each thread its own element, or use wp.atomic_add")
        for barrier in ("__syncthreads()", "__syncwarp()")
    ]
)


@ADAPTER.after_import("warp.config")
def _ask_for_lines(config: Any) -> None:
    config.lineinfo = config.line_directives = True


@ADAPTER.after_import("warp._src.build")
def _use_a_private_cache(module: Any) -> None:
    @replace(module, "init_kernel_cache")
    def init_kernel_cache(original: Any, path: object = None) -> None:
        # Compiled modules name the headers of the copy of Warp that built them.
        key = hashlib.sha256(os.fsencode(module.__file__)).hexdigest()[:12]
        original(str(cache_folder("warp") / key))


def _load_module(original: Any, context: int | None, path: bytes) -> int | None:
    """Warp would turn the PTX into machine code first, where its compiler is newer than the driver."""
    driver, loaded = library(), ctypes.c_void_p()
    if context:
        driver.cuCtxPushCurrent_v2(ctypes.c_void_p(context))
    driver.cuModuleLoad(ctypes.byref(loaded), path)
    if context:
        driver.cuCtxPopCurrent_v2(None)
    return loaded.value


@ADAPTER.after_import("warp._src.context")
def _compile_to_ptx(module: Any) -> None:
    @replace(module.Device, "get_cuda_output_format")
    def output_format(original: Any, device: Any, *arguments: Any, **keywords: Any) -> str | None:
        return original(device, *arguments, **keywords) and "ptx"


@ADAPTER.after_import("warp._src.context", only_on="cpu")
def _load_ptx_as_it_is(module: Any) -> None:
    @replace(module.Runtime, "__init__")
    def start(original: Any, runtime: Any) -> None:
        original(runtime)
        with ADAPTER.fitting():
            replace(runtime.core, "wp_cuda_load_module")(_load_module)


@ADAPTER.after_import("warp._src.context")
def _label_launches(module: Any) -> None:
    types = module.warp._src.types

    def arrays_in(name: str, value: Any, element: Any) -> Iterator[Array]:
        """The value is one of Warp's arrays, its descriptor, or a struct that may hold some."""
        if isinstance(value, types.array):
            value, element = value.__ctype__(), value.dtype
        if isinstance(value, types.array_t) and element not in (None, Any):
            size = types.type_size_in_bytes(element)
            strides = [stride // size for stride in value.strides[: value.ndim]]
            yield Array(name, value.data, types.type_repr(element), size, value.shape[: value.ndim], strides)
        elif isinstance(value, module.warp._src.codegen.StructInstance):
            for member in value._cls.vars:
                yield from arrays_in(f"{name}.{member}", getattr(value, member), None)

    def labels(kernel: Any, values: Sequence[Any]) -> Labels:
        """The values of a backward launch go on with the gradients."""
        parameters = getattr(getattr(kernel, "adj", None), "args", ())
        named = [(each.label + suffix, each.type) for suffix in ("", ".grad") for each in parameters]
        arrays = [
            array
            for (name, kind), value in zip(named, values, strict=False)
            for array in arrays_in(name, value, getattr(kind, "dtype", None))
        ]
        return Labels(DIALECT, arrays, scalar_facts(zip((each.label for each in parameters), values, strict=False)))

    signature = inspect.signature(module.launch)
    lists = ("inputs", "outputs", "adj_inputs", "adj_outputs")
    if not {"kernel", *lists} <= signature.parameters.keys():
        raise TypeError(f"launch takes {signature}")

    @replace(module, "launch")
    def launch(original: Any, *arguments: Any, **keywords: Any) -> Any:
        given = signature.bind(*arguments, **keywords).arguments
        with labels(given["kernel"], [value for name in lists for value in given.get(name, ())]):
            return original(*arguments, **keywords)

    @replace(module.Launch, "launch")
    def launch_recorded(original: Any, recorded: Any, *arguments: Any, **keywords: Any) -> Any:
        with labels(recorded.kernel, recorded.params[1:]):  # The first is the launch's bounds.
            return original(recorded, *arguments, **keywords)
