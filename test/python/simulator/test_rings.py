"""A warp-specialized matmul, written by hand with one fault at a time."""

import numpy as np
import pytest

from .modules import BF16, Module, aligned, reports

STAGES = 3
ROLES = 'tile.roles = [{name = "producer", warps = 4}, {name = "consumer", warps = 8}]'


class Matmul(Module):
    """c = a @ b.T, in tiles of 128 x `columns` x 64. Each warp stores its 16 rows in panels of 64 columns."""

    def __init__(self, a, b, c, columns=128, fault=""):
        self.columns, self.fault = columns, fault
        self.slot_bytes = (128 + columns) * 128
        staging = STAGES * self.slot_bytes
        super().__init__(threads=384, blocks=3, shared=staging + 8 * 2048 + 64, attributes=ROLES)
        self.a, self.b = self.tensor_map(a, (128, 64), 128), self.tensor_map(b, (columns, 64), 128)
        self.c = self.tensor_map(c, (16, 64), 128, store=True)
        self.steps_per_item, self.across = -(-a.shape[1] // 64), -(-len(b) // columns)
        self.items = -(-len(a) // 128) * self.across
        self.staging = self.shared.at(0 if fault == "overlap" else staging)

        releases = {"too few arrivals": 7, "too many arrivals": 9}.get(fault, 8)
        self.full = self.mbarriers(staging + 8 * 2048, [1] * STAGES + [releases] * STAGES)
        self.empty = self.full.at(STAGES)
        if fault != "no first barrier":
            self.barrier()
        with self.when(self.thread < 128):
            self.emit("nvvm.setmaxregister decrease 40")
            with self.when(self.elect() & (self.thread < 32)):
                self.for_each_item(self.produce)
        with self.when(self.thread >= 128):
            self.emit("nvvm.setmaxregister increase 232")
            self.for_each_item(self.consume)
            if fault != "no last bulk wait":
                self.bulk_wait()

    def for_each_item(self, body):
        with self.loop(self.block, self.items, 3) as item:
            self.begin_item(item)
            body(item // 3 * self.steps_per_item, item // self.across * 128, item % self.across * self.columns)

    def slot(self, use):
        return self.shared.at(use % STAGES * self.slot_bytes)

    def produce(self, first_use, row, column):
        with self.loop(0, self.steps_per_item) as step:
            use = first_use + step
            full = self.full.at(use % STAGES)
            if self.fault != "no empty wait":
                self.wait(self.empty.at(use % STAGES), (use // STAGES + (self.fault != "producer's parity")) % 2)
            error = {"too few bytes": -16, "one copy's bytes": -self.columns * 128, "too many bytes": 16}
            self.expect(full, self.slot_bytes + error.get(self.fault, 0))
            self.bulk_load(self.slot(use), self.a, (row, step * 64), full)
            self.bulk_load(self.slot(use).at(128 * 128), self.b, (column, step * 64), full)

    def release(self, use):
        with self.when(self.elect()):
            self.arrive(self.empty.at(use % STAGES))

    def consume(self, first_use, row, column):
        warp = self.thread // 32 - 4
        sums = [self.lift(0.0, "f32")] * (self.columns // 2)
        with self.loop(0, self.steps_per_item, carried=sums) as step:
            use = first_use + step
            if self.fault != "no full wait":
                self.wait(self.full.at(use % STAGES), (use // STAGES + (self.fault == "consumer's parity")) % 2)
            sums[:] = self.pin(sums)
            self.fence_wgmma()
            for k in range(0, 128, 32):
                a = self.descriptor(self.slot(use).at(warp // 4 * 64 * 128 + k), 128, 16, 1024)
                b = self.descriptor(self.slot(use).at(128 * 128 + k), 128, 16, 1024)
                sums[:] = self.wgmma("bf16", [a], b, sums)
            self.commit_wgmma()
            self.wait_wgmma(2 if self.fault == "early release" else 1)
            with self.when(step >= 1):
                self.release(use - 1)
        if self.fault != "no last wgmma wait":
            self.wait_wgmma(0)
        self.release(first_use + (self.steps_per_item - 1))
        sums = self.pin(sums)
        for panel in range(0, self.columns, 64):
            self.store_panel(sums[panel // 2 :], self.staging.at(warp * 2048), (row + warp * 16, column + panel))

    def store_panel(self, sums, buffer, origin):
        lane = self.thread % 32
        if self.fault != "no bulk wait":
            self.bulk_wait()
        self.sync_warp()
        for j in range(4):
            registers = [self.pack(*sums[i : i + 2], "bf16") for i in range(8 * j, 8 * j + 8, 2)]
            self.store_matrices(buffer.at(lane % 16 * 128 + ((lane // 16 + 2 * j) ^ lane % 8) * 16), registers)
        if self.fault != "no proxy fence":
            self.fence_proxy()
        if self.fault != "no warp barrier":
            self.sync_warp()
        with self.when(self.elect()):
            self.bulk_store(self.c, origin, buffer)


def multiply(m, n, k, **options):
    rng = np.random.default_rng(0)
    a, b = (aligned(rng.integers(-2, 3, (rows, k)).astype(BF16)) for rows in (m, n))
    c = aligned(np.zeros((m, n), BF16))
    Matmul(a, b, c, **options).run()
    np.testing.assert_array_equal(c, (a.astype(np.float32) @ b.astype(np.float32).T).astype(BF16))


@pytest.mark.parametrize(("m", "n", "k", "columns"), [(512, 512, 512, 256), (300, 200, 136, 128), (1, 8, 8, 64)])
def test_right_and_no_alarm(m, n, k, columns):
    multiply(m, n, k, columns=columns)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("no first barrier", "shared-memory race.*after its initialization"),
        ("no full wait", r"copy in flight.*bulk load by thread 0 \(producer\).*wgmma by thread \d+ \(consumer\)"),
        ("no empty wait", "wrong arrival count.*has not seen it end"),
        ("consumer's parity", r"deadlock.*threads 128-383 \(consumer\).*for phase 1"),
        ("producer's parity", r"deadlock.*thread 0 \(producer\).*0 of 8 arrivals.*threads 128-383 \(consumer\)"),
        ("early release", "MMA in flight.*wgmma by.*bulk load by"),
        ("too few arrivals", "wrong arrival count.*ended with 7 arrivals"),
        ("too many arrivals", "deadlock.*8 of 9 arrivals"),
        ("too few bytes", "wrong byte count.*expects 32752 bytes, but is sent 32768"),
        ("one copy's bytes", "wrong byte count.*ended with 1 arrivals and 16384 bytes"),
        ("too many bytes", "deadlock.*32768 of 32784 bytes"),
        ("no last wgmma wait", "accumulator in flight"),
        ("no bulk wait", "copy in flight.*bulk store by.*stmatrix by"),
        ("no proxy fence", "missing proxy fence.*stmatrix by.*bulk store by"),
        ("no warp barrier", "copy in flight.*stmatrix by.*bulk store by"),
        ("no last bulk wait", "early exit.*a bulk store is still reading"),
        ("overlap", "(MMA|copy) in flight.*stmatrix"),
    ],
)
def test_a_fault(fault, message):
    with reports(message):
        multiply(256, 256, 448, fault=fault)
