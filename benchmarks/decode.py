"""`ops.decode` against cuDNN, by the bytes of the cache that they read."""

from functools import partial

import torch

from benchmarks.attention import cudnn
from benchmarks.contest import OURS, Contender, Settings, draw, tuned
from benchmarks.table import Case, Table
from tilewright import ops
from tilewright.ops import decoding

HEADS = 32
KV_HEADS = 8
DEPTH = 128
WITH_LENGTHS = f"{OURS}, given lengths"


def reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """In float64, a sequence at a time to bound the memory."""
    sequences = []
    for query, keys, values in zip(q, k, v, strict=True):
        scores = query.view(KV_HEADS, -1, DEPTH).double() @ keys.double().mT * DEPTH**-0.5
        sequences.append(scores.softmax(2) @ values.double())
    return torch.stack(sequences).view(q.shape)


def enter(batch: int, length: int, settings: Settings) -> dict[str, Contender]:
    q, k, v = draw(batch, HEADS, DEPTH), draw(batch, KV_HEADS, length, DEPTH), draw(batch, KV_HEADS, length, DEPTH)
    lengths = torch.full((batch,), length, dtype=torch.int32, device=q.device)
    runs = {
        "cuDNN": lambda: cudnn(q.view(batch, HEADS, 1, DEPTH), k, v, causal=False)[:, :, 0],
        OURS: tuned(partial(ops.decode, q, k, v), decoding, "decode_kernel", settings),
        WITH_LENGTHS: tuned(partial(ops.decode, q, k, v, lengths), decoding, "decode_kernel", settings),
    }
    expected = reference(q, k, v)
    return {name: Contender(run, expected, k.nbytes + v.nbytes) for name, run in runs.items()}


CASES = [Case(f"{batch}x{length}", partial(enter, batch, length)) for batch, length in [(1, 65536), (64, 4096)]]
TITLE = f"decoding, {HEADS} query and {KV_HEADS} KV heads, d={DEPTH}, batch x length"
TABLES = [Table(TITLE, CASES, "cuDNN", (OURS, WITH_LENGTHS), unit="GB/s", shows_errors=True)]
