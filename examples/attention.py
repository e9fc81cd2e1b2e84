"""Causal attention with the two-pass `attention` of kernels.py: utils/run examples/attention.py"""

import numpy as np
from demonstration import check, describe, find_device
from kernels import attention

device = find_device()
heads, length, depth = (8, 2000, 128) if device.is_gpu else (2, 500, 128)
print(f"Causal attention over {length} tokens and {heads} heads of size {depth} on {device.name}.")

q, k, v = np.random.default_rng(0).standard_normal((3, 1, heads, length, depth)).astype(np.float16)
arguments = [device.put(array) for array in (q, k, v, np.full_like(q, np.nan))]
attention(*arguments, D=depth, CAUSAL=True)

scores = q.astype(np.float32) @ k.astype(np.float32).swapaxes(2, 3) * depth**-0.5
scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
weights = np.exp(scores - scores.max(3, keepdims=True))
check(device.get(arguments[-1]), weights @ v.astype(np.float32) / weights.sum(3, keepdims=True))
describe(attention.compile(*arguments, target="sm_90a", D=depth, CAUSAL=True))
