"""Triton. Its kernels keep their PTX, each launch is labelled, and a benchmark runs its function once."""

import hashlib
import inspect
import os
import re
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from warpcheck._device import cache_folder, file_of_device, is_on_gpu
from warpcheck.adapters import Adapter, replace
from warpcheck.labels import Array, Dialect, Labels, noted_launches, scalar_facts

ADAPTER = Adapter("Triton", tested=("3.5.1", "3.9.0"))

DIALECT = Dialect(
    array="tensor",
    block="program",
    wording=(
        ("__syncthreads()", "tl.debug_barrier()"),
        ("a __syncwarp()", "a tl.debug_barrier()"),
        ("no __syncwarp or barrier", "no barrier"),
        ("different blocks", "different programs"),
        ("by block (", "by program ("),
    ),
    replicates=True,
)

_PLAIN = (int, float, str)
_MOST_KNOWN_LABELS = 256

# The autotuner that this launch comes from, with the configuration that it is trying, if it has yet to choose.
_tuning: ContextVar[tuple[Any, Any] | None] = ContextVar("tuning", default=None)


@ADAPTER.before_import
def _set_variables() -> None:
    os.environ["TRITON_CACHE_DIR"] = str(cache_folder("triton"))
    # The interpreter would run kernels unchecked, and the others would keep lines or launches from us.
    for name in ("TRITON_INTERPRET", "TRITON_DISABLE_LINE_INFO", "TRITON_CACHE_AUTOTUNING", "TRITON_CACHE_MANAGER"):
        os.environ.pop(name, None)
    if is_on_gpu():
        return
    # Triton links a module of its own against a file of the driver's name.
    device = file_of_device()
    folder = cache_folder("driver-" + hashlib.sha256(bytes(device)).hexdigest()[:12])
    with suppress(FileExistsError):
        (folder / "libcuda.so.1").symlink_to(device)
    os.environ["TRITON_LIBCUDA_PATH"] = str(folder)


def _with_true_lines(ptx: str) -> str:
    """LLVM counts the lines of inline assembly as lines of the source, so only a block's first `.loc` is right."""

    def keep_first(block: re.Match[str]) -> str:
        first, *rest = re.split(r"(?m)^(?=\s*\.loc\s)", block[0])
        if rest and first.strip() == "// begin inline asm":
            first += rest.pop(0)
        return first + "".join(re.sub(r"\s*\.loc\s.*", "", part, count=1) for part in rest)

    return re.sub(r"(?s)// begin inline asm.*?// end inline asm", keep_first, ptx)


def _fat_binary(ptx: str, cubin: bytes, arch: int) -> bytes:
    """The device runs the PTX, and reads the number of registers from the machine code."""
    body = b""
    for kind, payload in ((2, cubin), (1, ptx.encode() + b"\0")):
        padded = payload + bytes(-len(payload) % 8)
        body += struct.pack("<HHIQIIIIQQQQ", kind, 0x101, 64, len(padded), 0, 0, 0, arch, 0, 0x11, 0, 0) + padded
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


@ADAPTER.after_import("triton.backends.nvidia.compiler")
def _keep_ptx(module: Any) -> None:
    @replace(module.CUDABackend, "make_cubin")
    def make_cubin(original: Any, backend: Any, ptx: str, *rest: Any) -> bytes:
        return _fat_binary(_with_true_lines(ptx), original(backend, ptx, *rest), backend.target.arch)

    # A program may choose a cache of its own as it runs. Our entries must then have other keys than its.
    @replace(module.CUDABackend, "hash")
    def hash_of_backend(original: Any, backend: Any) -> str:
        return f"{original(backend)}-warpcheck-1"


@ADAPTER.after_import("triton.compiler.compiler")
def _key_kernels_by_file(module: Any) -> None:
    # Otherwise a copy of a kernel would be reported in the file where it was first compiled.
    @replace(module.ASTSource, "hash")
    def hash_of_source(original: Any, source: Any) -> str:
        return hashlib.sha256(os.fsencode(original(source) + source.fn.fn.__code__.co_filename)).hexdigest()


@ADAPTER.after_import("triton.compiler.compiler")
def _disassemble_machine_code(module: Any) -> None:
    @replace(module, "get_sass")
    def get_sass(original: Any, fat_binary: bytes, *rest: Any) -> Any:
        size, start = struct.unpack_from("<Q", fat_binary, 24)[0], 80  # Of the first image.
        return original(fat_binary[start : start + size], *rest)


def _arrays_in(name: str, value: Any) -> Iterator[Array]:
    if isinstance(value, tuple):
        for index, part in enumerate(value):
            yield from _arrays_in(f"{name}[{index}]", part)
        return
    tensor = getattr(value, "base", value)  # A descriptor, or a tensor that is read as another type.
    if hasattr(tensor, "data_ptr") and hasattr(tensor, "stride") and hasattr(tensor, "element_size"):
        dtype = str(getattr(value, "dtype", tensor.dtype)).removeprefix("torch.")
        yield Array(name, tensor.data_ptr(), dtype, tensor.element_size(), tensor.shape, tensor.stride())


def _facts_of(source: Any, metadata: Any) -> dict[str, str]:
    parameters = getattr(getattr(source, "fn", None), "params", [])
    constants = [
        f"{parameters[path[0]].name}={getattr(value, '__name__', getattr(value, 'value', value))}"
        for path, value in getattr(source, "constants", {}).items()
        if len(path) == 1 and parameters[path[0]].is_constexpr
    ]
    facts = {"options": f"num_warps={metadata.num_warps}, num_stages={metadata.num_stages}"}
    return {**facts, "constexpr": ", ".join(constants)} if constants else facts


def _labels_of(launcher: Any, arguments: tuple[Any, ...]) -> Labels:
    names = launcher.warpcheck_names
    values = list(zip(names, arguments[len(arguments) - len(names) :], strict=False))
    facts = launcher.warpcheck_facts | scalar_facts(
        (name, value) for name, value in values if name not in launcher.warpcheck_constants
    )
    if tuning := _tuning.get():
        tuner, trial = tuning
        facts = {**facts, "autotuning": f"trying {trial}" if trial else f"chose {tuner.best_config}"}
    arrays = [array for name, value in values for array in _arrays_in(name, value)]
    return Labels(launcher.warpcheck_dialect, arrays, facts)


def _known_labels_of(launcher: Any, arguments: tuple[Any, ...]) -> Labels:
    """A training loop passes the same tensors and numbers again and again."""
    known: dict[tuple[Any, ...], Labels] = launcher.warpcheck_labels
    try:
        key = tuple(
            [
                value if value is None or isinstance(value, _PLAIN) else (value.data_ptr(), value.shape, value.stride())
                for value in arguments[len(arguments) - len(launcher.warpcheck_names) :]
            ]
        )
    except AttributeError:
        return _labels_of(launcher, arguments)
    if key not in known:
        if len(known) == _MOST_KNOWN_LABELS:
            known.clear()
        known[key] = _labels_of(launcher, arguments)
    return known[key]


@ADAPTER.after_import("triton.backends.nvidia.driver")
def _label_launches(module: Any) -> None:
    @replace(module.CudaLauncher, "__init__")
    def make_launcher(original: Any, launcher: Any, source: Any, metadata: Any) -> None:
        original(launcher, source, metadata)
        with ADAPTER.fitting():
            launcher.warpcheck_names = [str(name) for name in source.signature]
            parameters = getattr(getattr(source, "fn", None), "params", [])
            launcher.warpcheck_constants = {each.name for each in parameters if each.is_constexpr}
            launcher.warpcheck_labels = None  # Until its first launch.
            launcher.warpcheck_facts = _facts_of(source, metadata)
            # Gluon's programs name shared memory themselves.
            is_gluon = getattr(getattr(source, "fn", None), "is_gluon", bool)()
            launcher.warpcheck_dialect = DIALECT._replace(replicates=not is_gluon)

    noted = noted_launches()

    @replace(module.CudaLauncher, "__call__")
    def launch(original: Any, launcher: Any, *arguments: Any) -> Any:
        if noted is None or launcher.warpcheck_labels is None:
            launcher.warpcheck_labels = {}
            with _labels_of(launcher, arguments):
                return original(launcher, *arguments)
        before = noted.value
        result = original(launcher, *arguments)
        if noted.value != before:
            _known_labels_of(launcher, arguments).give_to_latest_launch()
        return result


@ADAPTER.after_import("triton.runtime.autotuner")
def _try_each_configuration_once(module: Any) -> None:
    def within(tuning: tuple[Any, Any], call: Callable[[], Any]) -> Any:
        token = _tuning.set(tuning)
        try:
            return call()
        finally:
            _tuning.reset(token)

    def run_once(kernel_call: Callable[[], None], quantiles: tuple[float, ...]) -> list[float]:
        kernel_call()
        # Times on a CPU say nothing of a GPU's. With equal ones, every run chooses the same configuration.
        return [1.0] * len(quantiles)

    @replace(module.Autotuner, "_bench")
    def try_configuration(original: Any, tuner: Any, /, *arguments: Any, config: Any, **keywords: Any) -> Any:
        if not is_on_gpu():
            vars(tuner)["do_bench"] = run_once
        return within((tuner, config), lambda: original(tuner, *arguments, config=config, **keywords))

    @replace(module.Autotuner, "run")
    def run(original: Any, tuner: Any, /, *arguments: Any, **keywords: Any) -> Any:
        tuner.cache_results = False
        return within((tuner, None), lambda: original(tuner, *arguments, **keywords))


@ADAPTER.after_import("triton.testing", only_on="cpu")
def _benchmark_once(module: Any) -> None:
    def run_once(original: Any, *arguments: Any, **keywords: Any) -> Any:
        given = inspect.signature(original).bind(*arguments, **keywords).arguments
        for tensor in given.get("grad_to_none") or ():
            tensor.grad = None
        device = module.runtime.driver.active.get_device_interface()
        device.synchronize()
        start = time.perf_counter()
        given["fn"]()
        device.synchronize()
        times = [(time.perf_counter() - start) * 1000]
        return module._summarize_statistics(times, given.get("quantiles"), given.get("return_mode", "mean"))

    for name in [name for name in vars(module) if name.startswith("do_bench")]:
        replace(module, name)(run_once)
