"""Work that Python does in place of a kernel, in its turn on a stream and on checked memory."""

import ctypes
import math
from array import array
from collections.abc import Callable, Sequence
from functools import cache

from warpcheck._device import library, refuse

# What is done to an operand.
READ, WRITE = 1, 2
# Beside those: the race check is not told of the operand. It is told only of the elements that `source` lists.
UNLISTED, LISTED = 4, 8
# What a call of the device answers.
DONE, CAPTURED, FAULTY, FAILED = range(4)
# In an origin, which says where an undefined element came from: the value has been through arithmetic.
COMPUTED = -(1 << 31)

# An operand's fields, as OperandRecord in src/api/python/work.cpp has them.
_HOST, _ORIGINS, _RANK = 4, 5, 6

# A graph may be launched at any time, so what it refers to is kept for good.
_captured: list[object] = []


@cache
def c_string(text: str) -> ctypes.c_char_p:
    """One that is never freed, since findings refer to it."""
    return ctypes.c_char_p(text.encode())


def address_of(text: ctypes.c_char_p) -> int:
    return ctypes.cast(text, ctypes.c_void_p).value or 0


class Operands:
    """Strided ranges of device memory, which are numbered as they are added."""

    def __init__(self) -> None:
        self._fields = array("q")
        self._starts: list[int] = []

    def add(
        self,
        name: int,
        action: int,
        pointer: int,
        size: int,
        shape: Sequence[int],
        strides: Sequence[int],
        source: int = 0,
        origins: int = 0,
    ) -> None:
        """The last two are host addresses for `commit`.

        `source` has the values, with the same strides; without it they are in place already. `origins` has an int32 for
        each element, which is 0 if the element is defined. With LISTED, `source` has an int64 offset for each element.
        """
        self._starts.append(len(self._fields))
        self._fields.fromlist([name, action, pointer, size, source, origins, len(shape), *shape, *strides])

    def host_addresses(self) -> list[int]:
        """After `borrow`: where the host finds each operand's first element."""
        return [self._fields[start + _HOST] for start in self._starts]

    def take_origins(self) -> dict[int, bytearray]:
        """After `borrow`: the origins of each operand that is read and has an undefined element."""
        taken = {}
        for number, start in enumerate(self._starts):
            if address := self._fields[start + _ORIGINS]:
                shape = self._fields[start + _RANK + 1 :][: self._fields[start + _RANK]]
                taken[number] = bytearray((ctypes.c_int32 * math.prod(shape)).from_address(address))
                library().warpcheck_release_origins(address)
                self._fields[start + _ORIGINS] = 0
        return taken

    def borrow(self, call: ctypes.c_char_p, device: int, stream: int) -> int:
        """Waits for the stream, without the program learning of that. What is written becomes defined."""
        status: int = library().warpcheck_borrow(call, device, stream, self._fields.buffer_info()[0], len(self._starts))
        return status

    def commit(self, call: ctypes.c_char_p, device: int, stream: int) -> int:
        status: int = library().warpcheck_commit(call, device, stream, self._fields.buffer_info()[0], len(self._starts))
        return status


def capture_function(device: int, stream: int, function: Callable[[], None], *kept: object) -> None:
    """Adds a function to the graph that the stream is capturing. It must make no CUDA call."""

    def run(_data: object) -> None:
        try:
            function()
        except Exception as error:
            refuse(f"a captured operator failed when its graph ran: {error}", ends_process=True)

    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(run)
    _captured.append((callback, kept))
    library().warpcheck_call_back(device, stream, callback)
