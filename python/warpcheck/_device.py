"""The C interface of the CPU device, which is in src/api/python/, or of the checks for a GPU in src/gpu/hooks/."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import NoReturn

Signatures = dict[str, tuple[type | None, ...]]  # The result comes first.

_COMMON: Signatures = {
    "begin_scope": (None,),
    "cache_folder": (c_char_p,),
    "device_file": (c_char_p,),
    "end_scope": (None,),
    "fold_frames_under": (None, c_char_p),
    "label_launches": (None, c_char_p),
    "recover": (None,),
    "refuse": (None, c_char_p, c_char_p, c_bool),
    "settle": (None, c_uint64, c_bool, c_char_p),
    "take_findings": (c_char_p,),
}
_OF_CPU_DEVICE: Signatures = {
    "allocate": (c_void_p, c_size_t, c_int, c_void_p),
    "borrow": (c_int, c_char_p, c_int, c_void_p, c_void_p, c_size_t),
    "call_back": (c_int, c_int, c_void_p, c_void_p),
    "commit": (c_int, c_char_p, c_int, c_void_p, c_void_p, c_size_t),
    "free": (None, c_void_p, c_size_t, c_int, c_void_p),
    "memory_in_use": (c_uint64, c_int, c_bool),
    "release_origins": (None, c_void_p),
    "report_use": (None, c_char_p, c_char_p, c_uint32),
    "reset_peak_memory": (None, c_int),
    "wait": (c_int, c_int, c_void_p, c_bool),
}
_OF_GPU: Signatures = {
    "follow_pytorch_pool": (c_bool,),
    "label_latest_launch": (None, c_char_p),
    "mark_array": (None, c_void_p, c_size_t),
    "mark_freed": (None, c_void_p),
    "samples_blocks": (c_bool,),
}


class Unsupported(BaseException):
    """Ends a test or a `capture` block that the CPU device cannot check. The run then has status 125.

    It is no `Exception`, so that a library does not catch it and fall back on something else.
    """


@cache
def is_active() -> bool:
    """Whether this process runs under the warpcheck command."""
    return hasattr(ctypes.CDLL(None), "warpcheck_begin_scope")


@cache
def is_on_gpu() -> bool:
    """Whether that command was given --gpu."""
    return hasattr(ctypes.CDLL(None), "warpcheck_is_on_gpu")


@cache
def library() -> ctypes.CDLL:
    if not is_active():
        raise RuntimeError("this needs the warpcheck command; start it with `warpcheck python` or `pytest --warpcheck`")
    process = ctypes.CDLL(None)
    for name, (result, *parameters) in (_COMMON | (_OF_GPU if is_on_gpu() else _OF_CPU_DEVICE)).items():
        function = getattr(process, "warpcheck_" + name)
        function.restype, function.argtypes = result, parameters
    return process


def address_of(name: str) -> int:
    """Of a function of the interface, for a framework that calls it directly."""
    return ctypes.cast(getattr(library(), "warpcheck_" + name), c_void_p).value or 0


def cache_folder(name: str) -> Path:
    """A folder of warpcheck's own, which later runs find again."""
    folder = Path(os.fsdecode(library().warpcheck_cache_folder())) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def file_of_device() -> Path:
    return Path(os.fsdecode(library().warpcheck_device_file()))


def fold_frames_under(folder: str | Path) -> None:
    """Leaves the folder's files out of the stacks in reports."""
    for path in {os.path.abspath(folder), os.path.realpath(folder)}:
        library().warpcheck_fold_frames_under(os.fsencode(path + "/"))


def refuse(message: str, remedy: str = "", *, ends_process: bool = False) -> NoReturn:
    """Gives the run status 125. That ends the process, or only the test or the `capture` block if there is one."""
    library().warpcheck_refuse(message.encode(errors="replace"), remedy.encode(errors="replace"), ends_process)
    raise Unsupported(message)
