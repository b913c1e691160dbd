"""Stands in for `nvidia-smi`, which Python packages run to learn whether there is a GPU, and which."""

import argparse
import ctypes
import hashlib
import os
import shlex
import sys
import uuid

from warpcheck._device import cache_folder, library

_CLOCK, _MEMORY_CLOCK, _MAJOR, _MINOR = 13, 36, 75, 76  # The driver's numbers for attributes.


def put_on_path() -> None:
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -I -m {__name__} "$@"\n'
    folder = cache_folder("commands-" + hashlib.sha256(os.fsencode(script)).hexdigest()[:12])
    if not (folder / "nvidia-smi").exists():
        draft = folder / str(os.getpid())
        draft.write_bytes(os.fsencode(script))
        draft.chmod(0o755)
        draft.replace(folder / "nvidia-smi")
    os.environ["PATH"] = os.pathsep.join((str(folder), os.environ.get("PATH", os.defpath)))


def _fields_of(device: int) -> dict[str, tuple[object, str]]:
    """Each has its unit."""
    driver, size = library(), ctypes.c_size_t()
    name, identity = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceGetUuid_v2(identity, device)
    driver.cuDeviceTotalMem_v2(ctypes.byref(size), device)

    def attribute(number: int) -> int:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.byref(value), number, device)
        return value.value

    return {
        "index": (device, ""),
        "uuid": (f"GPU-{uuid.UUID(bytes=identity.raw)}", ""),
        "compute_cap": (f"{attribute(_MAJOR)}.{attribute(_MINOR)}", ""),
        **dict.fromkeys(("name", "gpu_name"), (name.value.decode(), "")),
        **dict.fromkeys(("memory.total", "memory.free"), (size.value >> 20, "MiB")),
        "memory.used": (0, "MiB"),
        **dict.fromkeys(("clocks.max.sm", "clocks.current.sm"), (attribute(_CLOCK) // 1000, "MHz")),
        **dict.fromkeys(("clocks.max.memory", "clocks.current.memory"), (attribute(_MEMORY_CLOCK) // 1000, "MHz")),
    }


def main() -> None:
    parser = argparse.ArgumentParser("nvidia-smi", description="Describes warpcheck's CPU device.")
    parser.add_argument("-L", "--list-gpus", action="store_true")
    parser.add_argument("-i", "--id", type=int)
    parser.add_argument("--query-gpu", metavar="FIELDS", default="")
    parser.add_argument("--format", default="csv")
    options = parser.parse_args()
    count = ctypes.c_int()
    library().cuInit(0)
    library().cuDeviceGetCount(ctypes.byref(count))
    devices = [_fields_of(device) for device in range(count.value) if options.id in (None, device)]
    if not devices:
        parser.error("there is no such device")
    asked = [field.strip() for field in options.query_gpu.split(",") if field]
    if asked and "noheader" not in options.format:
        print(", ".join(asked))
    for fields in devices:
        answers = [fields.get(field, ("[N/A]", "")) for field in asked]
        row = [f"{value} {unit}" if unit and "nounits" not in options.format else str(value) for value, unit in answers]
        print(", ".join(row) or f"GPU {fields['index'][0]}: {fields['name'][0]} (UUID: {fields['uuid'][0]})")


if __name__ == "__main__":
    main()
