"""Multiplies two matrices with the `matmul` of kernels.py: utils/run examples/matmul.py"""

import numpy as np
from demonstration import check, describe, find_device
from kernels import matmul

device = find_device()
size = 4096 if device.is_gpu else 512
print(f"Multiplying two {size} x {size} float16 matrices on {device.name}.")

a, b = np.random.default_rng(0).standard_normal((2, size, size)).astype(np.float16)
arguments = [device.put(array) for array in (a, b, np.full_like(a, np.nan))]
matmul(*arguments)

check(device.get(arguments[-1]), a.astype(np.float32) @ b.astype(np.float32))
describe(matmul.compile(*arguments, target="sm_90a"))
