"""Prints the seconds that importing PyTorch takes, and that a small operator takes on a device."""

import json
import sys
import time
import timeit

start = time.process_time()
import torch  # noqa: E402

imported = time.process_time() - start
x = torch.ones(16, device=sys.argv[1])
added = min(timeit.repeat(lambda: x + x, timer=time.process_time, number=1000)) / 1000
print(json.dumps({"import torch": imported, "x + x": added}))
