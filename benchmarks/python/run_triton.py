"""Times Triton's kernels under warpcheck and in Triton's interpreter, and what warpcheck adds to PyTorch.

Usage: python run_triton.py WARPCHECK. Times are those of the processor, on one core.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path


def measure(program: str, device: str, *command: str, **variables: str) -> dict[str, float]:
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
    arguments = [*command, sys.executable, str(Path(__file__).with_name(program)), device]
    return dict(json.loads(subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, check=True).stdout))


def main() -> None:
    warpcheck = (sys.argv[1], "--threads", "1")
    checked = measure("triton_kernels.py", "cuda", *warpcheck)
    interpreted = measure("triton_kernels.py", "cpu", TRITON_INTERPRET="1")
    for times in (checked, interpreted):
        times["Geometric mean"] = statistics.geometric_mean(times.values())
    print("| Kernel | warpcheck, ms | Interpreter, ms | Times faster |\n| --- | --- | --- | --- |")
    for name, seconds in checked.items():
        print(f"| {name} | {seconds * 1e3:.0f} | {interpreted[name] * 1e3:.0f} | {interpreted[name] / seconds:.1f} |")
    checked, plain = measure("pytorch_overhead.py", "cuda", *warpcheck), measure("pytorch_overhead.py", "cpu")
    for name, seconds in checked.items():
        print(f"{name}: {seconds * 1e3:.3f} ms under warpcheck, and {plain[name] * 1e3:.3f} ms on the CPU without it")


if __name__ == "__main__":
    main()
