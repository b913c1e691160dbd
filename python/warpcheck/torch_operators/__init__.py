"""PyTorch's wheels hold no PTX, so each of its CUDA operators is replaced by one that runs the CPU's kernel."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from warpcheck.torch_operators import substitutes
from warpcheck.torch_operators.operators import Operator

# These launch no kernel.
_NATIVE = {
    *("empty", "empty_strided", "_efficientzerotensor", "resize_", "set_", "is_set_to", "record_stream"),
    *("as_strided", "view", "view_as_complex", "view_as_real", "unfold", "_reshape_alias", "_nested_view_from_buffer"),
}
# These have no CUDA kernel of their own, but go straight to one by the device of their arguments.
_DIRECT = ("aten::convolution", "aten::convolution_backward")

_library = torch.library.Library("aten", "IMPL")
_set_frame_hook = torch._C._dynamo.eval_frame.set_eval_frame


def _hidden(make: Callable[[], Callable[..., Any]]) -> Callable[..., Any]:
    """A kernel that is made on first use, and that neither torch.compile nor a tensor's subclass looks into."""
    function = None

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        nonlocal function
        hook = _set_frame_hook(None)
        try:
            with torch._C.DisableTorchFunction():
                function = function or make()
                return function(*arguments, **keywords)
        finally:
            _set_frame_hook(hook)

    # torch.compile sees a frame before its first line has run.
    skip = torch._C._dynamo.eval_frame._FrameAction.SKIP
    torch._C._dynamo.eval_frame.set_code_exec_strategy(
        kernel.__code__, torch._C._dynamo.eval_frame._FrameExecStrategy(skip, skip)
    )
    return kernel


def install() -> None:
    names = {*torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"), *_DIRECT}
    kernels: dict[str, Callable[[], Callable[..., Any]]] = {
        name: lambda name=name: Operator(name)  # type: ignore[misc]
        for name in names
        if name.startswith("aten::") and name[6:].partition(".")[0] not in _NATIVE
    }
    for name, function in substitutes.KERNELS.items():
        kernels[name] = lambda function=function: function  # type: ignore[misc]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That kernels are being overridden.
        # Library.impl would take a second for them all, and forbid the program to override them again.
        for name, make in kernels.items():
            _library.m.impl(name, "CUDA", _hidden(make), False)
        for name, function in substitutes.COMPOSITES.items():
            for key in ("CUDA", "AutogradCUDA"):
                _library.m.impl(name, key, function, False)
