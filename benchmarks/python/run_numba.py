"""Times Numba's kernels under warpcheck and in Numba's simulator.

Usage: python run_numba.py WARPCHECK. Times are those of the processor, on one core.
"""

import os
import statistics
import sys

from run_triton import measure


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    checked = measure("numba_kernels.py", "cuda", sys.argv[1], "--threads", "1")
    simulated = measure("numba_kernels.py", "cpu", NUMBA_ENABLE_CUDASIM="1")
    for times in (checked, simulated):
        times["Geometric mean"] = statistics.geometric_mean(times.values())
    print("| Kernel | warpcheck, ms | Simulator, ms | Times faster |\n| --- | --- | --- | --- |")
    for name, seconds in checked.items():
        print(f"| {name} | {seconds * 1e3:.2f} | {simulated[name] * 1e3:,.0f} | {simulated[name] / seconds:,.0f} |")


if __name__ == "__main__":
    main()
