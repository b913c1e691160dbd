"""PyTorch's wheels hold no PTX, so each of its CUDA operators is replaced by one that runs the CPU's kernel."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from warpcheck.torch_operators import substitutes
from warpcheck.torch_operators.operators import run
from warpcheck.torch_operators.overloads import Overload

# These launch no kernel.
_NATIVE = {
    *("empty", "empty_strided", "_efficientzerotensor", "resize_", "set_", "is_set_to", "record_stream"),
    *("as_strided", "view", "view_as_complex", "view_as_real", "unfold", "_reshape_alias", "_nested_view_from_buffer"),
}
# These have no CUDA kernel of their own, but go straight to one by the device of their arguments.
_DIRECT = ("aten::convolution", "aten::convolution_backward", "aten::ldexp.Tensor", "aten::ldexp.out", "aten::ldexp_")

_library = torch.library.Library("aten", "IMPL")
_frames = torch._C._dynamo.eval_frame


def _kernel_for(name: str) -> Callable[..., Any]:
    """Neither torch.compile nor a subclass of Tensor looks into it."""
    function = substitutes.KERNELS.get(name)

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        nonlocal function
        hook = _frames.set_eval_frame(None)
        try:
            with torch._C.DisableTorchFunction():
                function = function or partial(run, Overload(name))
                return function(*arguments, **keywords)
        finally:
            _frames.set_eval_frame(hook)

    return kernel


def install() -> None:
    # torch.compile sees a frame before its first line has run. All the kernels share this code.
    skip = _frames._FrameAction.SKIP
    _frames.set_code_exec_strategy(_kernel_for("").__code__, _frames._FrameExecStrategy(skip, skip))
    direct = [
        name for name in _DIRECT if torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeExplicitAutograd")
    ]
    names = {*torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"), *direct, *substitutes.KERNELS}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That kernels are being overridden.
        # Library.impl is slow, and would forbid the program to override them again.
        for name in names:
            if name.startswith("aten::") and name[6:].partition(".")[0] not in _NATIVE:
                _library.m.impl(name, "CUDA", _kernel_for(name), False)
        for name, function in substitutes.COMPOSITES.items():
            for key in ("CUDA", "AutogradCUDA"):
                _library.m.impl(name, key, function, False)
