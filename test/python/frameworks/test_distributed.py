"""Context-parallel attention among local processes, which talk over the loopback interface and share one cache."""

import contextlib
import datetime
import os
import subprocess
import sys

import pytest

from frameworks.subjects import double

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
dist = torch.distributed
ring = pytest.importorskip("tilewright.torch.distributed")

PROCESSES = 3


def compare(causal, dtype, group=None, place="cpu"):
    torch.manual_seed(0)
    q, k, v, dout = (torch.randn(2, heads, 48, 16).to(place, dtype) for heads in (4, 2, 2, 4))
    whole = [each.double().requires_grad_() for each in (q, k, v)]
    expected = torch.nn.functional.scaled_dot_product_attention(*whole, is_causal=causal, scale=0.3, enable_gqa=True)
    expected.backward(dout.double())

    parts = [ring.shard(each, group=group).requires_grad_() for each in (q, k, v)]
    out = ring.attention(*parts, causal=causal, scale=0.3, group=group)
    out.backward(ring.shard(dout, group=group))
    actual = [ring.unshard(each, group=group).double() for each in (out, *(part.grad for part in parts))]
    tolerance = 1e-4 if dtype == torch.float32 else 4e-2
    torch.testing.assert_close(actual, [expected, *(each.grad for each in whole)], atol=tolerance, rtol=tolerance)


@contextlib.contextmanager
def joining(backend, meeting, rank, size):
    limit = datetime.timedelta(minutes=5)
    dist.init_process_group(backend, f"file://{meeting}", limit, size, rank)
    try:
        yield
    finally:
        dist.destroy_process_group()


def take_part(rank):
    for causal in (False, True):
        compare(causal, torch.float32)
    compare(True, torch.bfloat16)

    groups = [dist.new_group([0]), dist.new_group([1, 2])]
    compare(True, torch.float32, groups[min(rank, 1)])

    # All compile one kernel into the cache at once.
    x, texts = torch.ones(1, 1, 128, 64), [None] * PROCESSES
    dist.all_gather_object(texts, text := double.compile(x[0, 0, 0], target="sm_90a").asm)
    assert texts == [text] * PROCESSES

    with pytest.raises(ValueError, match="a multiple of 6"):
        ring.shard(x)
    with pytest.raises(ValueError, match="one even length, not 3 and 128"):
        ring.attention(x[:, :, :3], x, x, causal=True)


def test_a_ring_of_processes(tmp_path):
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    variables["TILEWRIGHT_CACHE_DIR"] = str(tmp_path / "cache")
    processes = [
        subprocess.Popen([sys.executable, __file__, tmp_path / "meeting", str(rank)], env=os.environ | variables)
        for rank in range(PROCESSES)
    ]
    try:
        assert [each.wait(timeout=600) for each in processes] == [0] * PROCESSES
    finally:
        for each in processes:
            each.kill()
    assert any((tmp_path / "cache").iterdir())


def test_a_ring_of_one_gpu(request, tmp_path, monkeypatch):
    request.getfixturevalue("torch")
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    with joining("nccl", tmp_path / "meeting", 0, 1):
        compare(True, torch.bfloat16, place="cuda")


if __name__ == "__main__":
    with joining("gloo", sys.argv[1], int(sys.argv[2]), PROCESSES):
        take_part(dist.get_rank())
