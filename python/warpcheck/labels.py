"""What an adapter says of a launch, so that its findings speak in the framework's terms."""

import ctypes
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from numbers import Number
from typing import NamedTuple

from warpcheck._device import is_on_gpu, library


class Array(NamedTuple):
    """An argument. The device matches it to the kernel's parameter by its address.

    With an empty name, it is called what the kernel's C++ source calls that parameter.
    """

    name: str
    address: int
    dtype: str
    element_size: int
    shape: Sequence[int]
    strides: Sequence[int]  # In elements.


class Dialect(NamedTuple):
    array: str = "array"  # The framework's word for one.
    block: str = "block"
    wording: Sequence[tuple[str, str]] = ()  # Phrases of a finding's notes and help, with their replacements.
    replicates: bool = False  # The compiler gives one element to several threads.
    is_cuda_cpp: bool = False  # The kernel's parameters and variables are those that its author wrote.


def scalar_facts(arguments: Iterable[tuple[str, object]]) -> dict[str, str]:
    """The fact that gives the values of those arguments which are numbers."""
    text = ", ".join(f"{name} = {value}" for name, value in arguments if isinstance(value, Number))
    return {"arguments": text} if text else {}


class Labels:
    """A context manager, which labels the launches that this thread makes within it.

    Each fact, such as `{"constexpr": "BLOCK=64"}`, becomes a line of a finding, and a key in JSON.
    """

    def __init__(self, dialect: Dialect, arrays: Sequence[Array], facts: Mapping[str, str] | None = None) -> None:
        self._text = json.dumps([dialect, arrays, facts or {}]).encode()

    def __enter__(self) -> None:
        library().warpcheck_label_launches(self._text)

    def __exit__(self, *exception: object) -> None:
        library().warpcheck_label_launches(None)

    def give_to_latest_launch(self) -> None:
        library().warpcheck_label_latest_launch(self._text)


@cache
def noted_launches() -> ctypes.c_uint64 | None:
    """A number that changes when a launch may come to need labels. It is None where every launch needs them first.

    With --gpu most launches are proved safe, and making their labels would take longer than launching them.
    """
    if not is_on_gpu() or library().warpcheck_samples_blocks():
        return None
    return ctypes.c_uint64.in_dll(library(), "warpcheck_noted_launches")
