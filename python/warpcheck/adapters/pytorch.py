"""PyTorch. Each tensor is an allocation of its own, and its operators run on the CPU (see torch_operators/).

With --gpu its own operators and allocator stay, and each tensor is a piece of that allocator's pool.
"""

import os
from typing import Any

from warpcheck import device_query
from warpcheck._device import address_of, cache_folder, is_on_gpu, library
from warpcheck.adapters import Adapter, replace

ADAPTER = Adapter("PyTorch", tested=("2.9.1", "2.16.0"), packages=("functorch",))


@ADAPTER.before_import
def _set_variables() -> None:
    os.environ.update(
        TORCHINDUCTOR_CACHE_DIR=str(cache_folder("inductor")),
        TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER="0",  # Launches are labelled in Triton's launcher.
        TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE="0",
        TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE="0",
        TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE="0",
    )
    os.environ.pop("TORCH_CUDA_ARCH_LIST", None)  # It gives no PTX unless it says so.
    if is_on_gpu():
        return
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Its pool of processes would take longer to start than to use.
    device_query.put_on_path()
    # These would choose another allocator.
    for name in ("PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING"):
        os.environ.pop(name, None)


def _replace_allocator(native: Any) -> None:
    allocator = native._cuda_customAllocator(address_of("allocate_or_throw"), address_of("free"))
    allocator.set_record_stream_fn(address_of("record_stream"))
    native._cuda_changeCurrentAllocator(allocator)

    def statistics(_original: Any, device: int) -> dict[str, Any]:
        current, peak = (library().warpcheck_memory_in_use(device, is_peak) for is_peak in (False, True))
        zeros = dict.fromkeys(("current", "peak", "allocated", "freed"), 0)
        unused = dict.fromkeys(("all", "small_pool", "large_pool"), zeros)
        usage = unused | dict.fromkeys(("all", "large_pool"), zeros | {"current": current, "peak": peak})
        return {
            **dict.fromkeys(("allocated_bytes", "reserved_bytes", "active_bytes", "requested_bytes"), usage),
            **dict.fromkeys(("inactive_split_bytes", "allocation", "active", "segment", "inactive_split"), unused),
            **dict.fromkeys(("oversize_allocations", "oversize_segments"), zeros),
            **dict.fromkeys(("num_alloc_retries", "num_ooms"), 0),
        }

    # A pluggable allocator raises an error in each of these.
    for replacement, *names in (
        (statistics, "_cuda_memoryStats", "_accelerator_getDeviceStats"),
        (
            lambda _, device: library().warpcheck_reset_peak_memory(device),
            "_cuda_resetPeakMemoryStats",
            "_accelerator_resetPeakStats",
        ),
        (lambda _, device: None, "_cuda_resetAccumulatedMemoryStats", "_accelerator_resetAccumulatedStats"),
    ):
        for name in names:
            replace(native, name)(replacement)


def _keep_cudnn_off(torch: Any) -> None:
    torch.backends.cudnn.enabled = False
    replace(torch._C, "_set_cudnn_enabled")(lambda _original, _is_enabled: None)
    vars(type(torch.backends.cudnn))["enabled"].setter = torch._C._set_cudnn_enabled


@ADAPTER.after_import("torch.autograd.profiler", only_on="cpu")
def _profile_only_the_host(module: Any) -> None:
    # A GPU's events would come from its driver.
    def without_device(original: Any, config: Any, activities: set[Any], *rest: Any, **keywords: Any) -> Any:
        return original(config, activities - {module.ProfilerActivity.CUDA}, *rest, **keywords)

    for name in ("_prepare_profiler", "_enable_profiler"):
        replace(module, name)(without_device)


@ADAPTER.after_import("torch", only_on="gpu")
def _follow_pool(torch: Any) -> None:
    if torch.version.cuda is not None and not library().warpcheck_follow_pytorch_pool():
        raise LookupError("its caching allocator was not found")


@ADAPTER.after_import("torch", only_on="cpu")
def _take_over(torch: Any) -> None:
    if torch.version.cuda is None:
        return
    from warpcheck import torch_extensions, torch_operators

    _replace_allocator(torch._C)
    torch_operators.install()
    torch_extensions.install()
    _keep_cudnn_off(torch)
    for kind in ("flash", "mem_efficient", "cudnn"):
        getattr(torch.backends.cuda, f"enable_{kind}_sdp")(False)
    # Tests use this kernel to provoke a race, which is found here whatever the timing.
    replace(torch._C, "_cuda_sleep")(lambda _original, _cycles: None)
    # On the caller's thread, a finding in the backward pass can name the line that began it.
    torch.autograd.set_multithreading_enabled(False)

    # A captured operator needs the interpreter's lock, which a later call might hold as it waits.
    @replace(torch.cuda.CUDAGraph, "replay")
    def replay(original: Any, graph: Any, *arguments: Any, **keywords: Any) -> None:
        original(graph, *arguments, **keywords)
        stream = torch.cuda.current_stream()
        library().warpcheck_wait(stream.device_index, stream.cuda_stream, False)


@ADAPTER.after_import("torch.utils.cpp_extension")
def _build_extensions_with_ptx(module: Any) -> None:
    import torch

    # Two versions of PyTorch cannot share what they build.
    os.environ["TORCH_EXTENSIONS_DIR"] = str(
        cache_folder(f"torch-extensions/{torch.__version__}-{os.path.basename(os.__file__.rpartition('/')[0])}")
    )

    @replace(module, "_get_cuda_arch_flags")
    def flags_for_card(original: Any, flags: list[str] | None = None) -> list[str]:
        # The user's own flags may name only machine code.
        has_own_target = not original(flags)
        if has_own_target and any("code=compute_" in flag or flag.startswith("-arch") for flag in flags or ()):
            return ["-lineinfo"]
        arch = "".join(map(str, torch.cuda.get_device_capability()))
        return ["-lineinfo", f"-gencode=arch=compute_{arch},code=compute_{arch}"]


@ADAPTER.after_import("torch._inductor.runtime.benchmarking", only_on="cpu")
def _benchmark_once(module: Any) -> None:
    def run_once(_original: Any, _benchmarker: Any, function: Any, *_arguments: Any, **keywords: Any) -> Any:
        function()
        # Times on a CPU say nothing of a GPU's. With equal ones, every run makes the same choices.
        return [1.0] * len(keywords["quantiles"]) if keywords.get("quantiles") else 1.0

    for benchmarker in vars(module).values():
        if isinstance(benchmarker, type) and issubclass(benchmarker, module.Benchmarker):
            replace(benchmarker, "benchmark_gpu")(run_once)


@ADAPTER.after_import("torch._inductor.compile_fx", only_on="cpu")
def _compile_without_graphs(module: Any) -> None:
    # Its graphs need the insides of PyTorch's own allocator. The same kernels run without them.
    replace(module, "cudagraphify")(lambda _original, model, *_arguments, **_keywords: model)
