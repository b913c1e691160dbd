"""What holds for every call of one overload of an operator."""

from typing import NamedTuple, NoReturn

import torch

from warpcheck._device import refuse
from warpcheck.torch_operators.indexing import SELECTIONS
from warpcheck.work import READ, WRITE, address_of, c_string

# The action on an `out` argument, which may have to be resized first.
FILL = 0

# These give `self` new values, whatever it had.
_OVERWRITING = {
    *("copy_", "fill_", "zero_"),
    *("bernoulli_", "cauchy_", "exponential_", "geometric_", "log_normal_", "normal_", "random_", "uniform_"),
}
# In these elementwise operators, one argument can make another's element irrelevant.
_SELECTING = ("where", "masked_fill", "bitwise_and", "bitwise_or", "logical_and", "logical_or", "mul", "threshold_b")
# On a GPU these wait for their stream, though their tags do not say so.
_WAITING = {"histc", "_linalg_eigh", "_linalg_svd", "linalg_eig"}
_PRODUCTS = {
    *("dot", "addmv", "mm", "bmm", "addmm", "baddbmm", "addbmm", "_addmm_activation"),
    *("convolution", "convolution_backward"),
}
# A GPU adds up half floats in full ones. The CPU's kernels for these do not, or take minutes.
_WIDENED = {
    *_PRODUCTS,
    *("native_layer_norm", "native_layer_norm_backward", "native_group_norm_backward", "embedding_dense_backward"),
}
_CPU_KEYS = ("CPU", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional", "CompositeImplicitAutograd")


class Parameter(NamedTuple):
    name: int  # The address of a C string.
    action: int
    wraps_numbers: bool  # PyTorch passes a number in place of the tensor that wrapped it, and will not take one back.


class Overload:
    def __init__(self, name: str) -> None:
        self.base, _, variant = name.removeprefix("aten::").partition(".")
        self.operator = getattr(getattr(torch.ops.aten, self.base), variant or "default")
        self.name = c_string(f"aten::{self.base}")
        self.has_cpu_kernel = any(torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in _CPU_KEYS)
        tags = set(self.operator.tags)
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self.is_widened = self.base in _WIDENED
        self.is_product = self.base in _PRODUCTS
        self.needs_one_device = torch.Tag.pointwise in tags or self.is_product or self.base == "cat"
        self.uses_every_element = torch.Tag.pointwise in tags and not self.base.startswith(_SELECTING)
        self.selection = SELECTIONS.get(self.base)
        self.takes_masks = self.base in ("index", "_index_put_impl_")
        self.waits = not self.takes_masks and (
            self.base in _WAITING or bool(tags & {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output})
        )
        self.parameters: dict[int | str, Parameter] = {}  # By position and by keyword.
        for position, given in enumerate(self.operator._schema.arguments):
            if given.alias_info is None or not given.alias_info.is_write:
                action = READ
            else:
                action = FILL if given.is_out else WRITE if self.base in _OVERWRITING else READ | WRITE
            is_tensor = str(given.type) in ("Tensor", "Optional[Tensor]")
            wraps_numbers = is_tensor and not torch._C._should_allow_numbers_as_tensors(self.base)
            parameter = Parameter(address_of(c_string(f"`{given.name}`")), action, wraps_numbers)
            self.parameters[position] = self.parameters[given.name] = parameter

    def refuse(self, reason: str) -> NoReturn:
        refuse(
            f"the operator {self.operator.name()} is not supported: {reason}",
            "compute it with other operators, or run this test on a GPU",
        )
