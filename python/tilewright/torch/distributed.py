"""Context-parallel attention: each process holds a part of the sequence, and the keys go round a ring.

With a causal mask, equal consecutive parts would leave the first process idle and the last with most of the work. So
the sequence is cut into twice as many chunks as there are processes, and each takes one from either end:

    chunk     0 1 2 3 4 5
    process   0 1 2 2 1 0

Then all of a process's queries see the first half of an earlier process's keys, the second half of its queries see all
of a later one's, and every step costs the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from .. import ops
from ..ops.tensors import Tensor
from .autocast import narrow

__all__ = ["attention", "shard", "unshard"]

Group = Any


def shard(x: Tensor, *, axis: int = 2, group: Group = None) -> Tensor:
    """This process's part of a whole sequence. It suits tokens and positions as well as queries, keys and values."""
    count, rank = 2 * dist.get_world_size(group), dist.get_rank(group)
    if x.shape[axis] % count:
        raise ValueError(f"the length must be a multiple of {count}, twice the processes, but it is {x.shape[axis]}")
    chunks = x.tensor_split(count, axis)
    return torch.cat([chunks[rank], chunks[-1 - rank]], axis)


def unshard(x: Tensor, *, axis: int = 2, group: Group = None) -> Tensor:
    """The whole sequence, from every process's part. It passes no gradient."""
    x = x.detach().contiguous()
    parts = [torch.empty_like(x) for _ in range(dist.get_world_size(group))]
    dist.all_gather(parts, x, group)
    firsts, seconds = zip(*(part.tensor_split(2, axis) for part in parts), strict=True)
    return torch.cat([*firsts, *reversed(seconds)], axis)


def _pass_on(tensors: list[Tensor], group: Group) -> Callable[[], list[Tensor]]:
    """Starts sending them to the next process. The result waits for those of the previous one."""
    size, rank = dist.get_world_size(group), dist.get_rank(group)
    if size == 1:
        return lambda: tensors
    sent = [each.contiguous() for each in tensors]
    received = [torch.empty_like(each) for each in sent]
    transfers = dist.batch_isend_irecv(
        [dist.P2POp(dist.isend, each, group=group, group_peer=(rank + 1) % size) for each in sent]
        + [dist.P2POp(dist.irecv, each, group=group, group_peer=(rank - 1) % size) for each in received]
    )

    def wait() -> list[Tensor]:
        for transfer in transfers:
            transfer.wait()
        sent.clear()
        return received

    return wait


class _Step(NamedTuple):
    """Some process's keys and values, and what of them our queries see."""

    k: Tensor
    v: Tensor
    rows: slice
    columns: slice
    causal: bool


def _go_round(k: Tensor, v: Tensor, causal: bool, group: Group) -> Iterator[_Step]:
    """Our own come first. The next are on their way while the caller works."""
    size, rank, half = dist.get_world_size(group), dist.get_rank(group), k.shape[2] // 2
    for step in range(size):
        arrival = _pass_on([k, v], group) if step + 1 < size else None
        owner = (rank - step) % size
        rows = slice(half if causal and owner > rank else 0, None)
        columns = slice(half if causal and owner < rank else None)
        yield _Step(k[:, :, columns], v[:, :, columns], rows, columns, causal and owner == rank)
        if arrival:
            k, v = arrival()


class _RingAttention(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        context: Any, q: Tensor, k: Tensor, v: Tensor, causal: bool, scale: float | None, group: Group
    ) -> Tensor:
        total = q.new_zeros((*q.shape[:3], v.shape[3]), dtype=torch.float32)
        lse = total.new_full(q.shape[:3], -torch.inf)
        for step in _go_round(k, v, causal, group):
            rows = slice(None), slice(None), step.rows
            part = ops.attention(q[rows], step.k, step.v, causal=step.causal, scale=scale, return_lse=True)
            total[rows], lse[rows] = ops.merge_attention(total[rows], lse[rows], *part)
        out = total.to(q.dtype)
        context.save_for_backward(q, k, v, out, lse)
        context.settings = causal, scale, group
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, dout: Tensor) -> Any:
        """The gradients of the keys and values follow them round, and so come home a step after the last."""
        (q, k, v, out, lse), (causal, scale, group) = context.saved_tensors, context.settings
        dq, dk, dv = (torch.zeros_like(each, dtype=torch.float32) for each in (q, k, v))
        arrival = None
        for step in _go_round(k, v, causal, group):
            rows = slice(None), slice(None), step.rows
            parts = ops.attention_backward(
                dout[rows], q[rows], step.k, step.v, out[rows], lse[rows], causal=step.causal, scale=scale
            )
            if arrival:
                dk, dv = arrival()
            dq[rows] += parts[0]
            dk[:, :, step.columns] += parts[1]
            dv[:, :, step.columns] += parts[2]
            arrival = _pass_on([dk, dv], group)
        assert arrival
        return *(each.to(q.dtype) for each in (dq, *arrival())), None, None, None


def attention(
    q: Tensor, k: Tensor, v: Tensor, *, causal: bool = False, scale: float | None = None, group: Group = None
) -> Tensor:
    """Our part of `ops.attention` over a whole sequence, given our parts of it, as `shard` cuts them.

    Every process of the group must call it, with the same shapes and settings, and likewise its backward pass.
    """
    if causal and (q.shape[2] != k.shape[2] or q.shape[2] % 2):
        raise ValueError(f"with `causal`, `q` and `k` must have one even length, not {q.shape[2]} and {k.shape[2]}")
    return _RingAttention.apply(*map(narrow, (q, k, v)), causal, scale, group)
