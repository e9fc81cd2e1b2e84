"""Timing contenders in turn.

A GPU's clock follows its power draw, so the same call can differ by a tenth from one minute to the next. Only calls
that are interleaved can be compared: each round times every contender once, in a new order, on a cold cache.
"""

import random
import statistics
from collections.abc import Callable, Mapping

import torch

SCRUB_BYTES = 256 * 2**20  # Several times any L2 cache.


def _enqueue_sample(run: Callable[[], object], scrub: torch.Tensor) -> tuple[torch.cuda.Event, torch.cuda.Event]:
    """Two events around one call, with no host time between them.

    That holds if the GPU is still clearing the cache when the host has queued the second event. If it is not, the
    sample is dropped, and more clearing gives the host a longer lead.
    """
    for scrubs in (1, 4, 16, 64, 256):
        before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        for _ in range(scrubs):
            scrub.zero_()
        before.record()
        run()
        after.record()
        if not before.query():
            return before, after
    raise RuntimeError("a contender waits for the GPU, or takes milliseconds to launch")


def time_in_turn(runs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The median seconds of each, after a fifth as many rounds to let the clock settle."""
    scrub = torch.empty(SCRUB_BYTES, dtype=torch.uint8, device="cuda")
    samples = {name: [] for name in runs}
    for _ in range(rounds // 5 + rounds):
        for name in random.sample(list(runs), len(runs)):
            samples[name].append(_enqueue_sample(runs[name], scrub))
    torch.cuda.synchronize()
    return {
        name: statistics.median(before.elapsed_time(after) for before, after in events[-rounds:]) / 1e3
        for name, events in samples.items()
    }
