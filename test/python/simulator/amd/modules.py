"""Thread-level modules for AMD's chips."""

import numpy as np
import pytest

import tilewright as tw

from ..modules import SHARED, Module, names, types

CHIPS = ["gfx942", "gfx950"]
LANES = np.arange(64, dtype=np.int32)
RESOURCE = "!llvm.ptr<8>"


def has_no_model(operation, chip):
    return pytest.raises(tw.CompileError, match=f"no model of this '{operation}' on {chip}")


class AmdModule(Module):
    def __init__(self, target="gfx942", threads=64, **launch):
        self.target = target
        super().__init__(threads, **launch)

    def kernel_attributes(self, threads):
        return f"rocdl.kernel, rocdl.reqd_work_group_size = array<i32: {threads}, 1, 1>"

    def indices(self):
        return self.value("i32", "rocdl.workitem.id.x : i32"), self.value("i32", "rocdl.workgroup.id.x : i32")

    def collect(self, value, dtype=np.int32):
        """The array that will hold each thread's `value`, a row of it if that is a vector."""
        threads = int(self.launch.split()[1])
        count = int(value.type.split("<")[1].split("x")[0]) if value.type.startswith("vector") else 1
        out = np.zeros((threads, count), dtype)
        self.store(self.output(out).to(value.type).at(self.thread), value)
        return out if count > 1 else out[:, 0]

    def fence(self, ordering, scope="workgroup"):
        self.emit(f'llvm.fence syncscope("{scope}") {ordering}')

    def barrier(self):
        self.fence("release")
        self.emit("rocdl.s.barrier")
        self.fence("acquire")

    def sync_warp(self):
        self.emit('llvm.call_intrinsic "llvm.amdgcn.wave.barrier"() : () -> ()')

    def first_lane(self, value):
        return self.value(value.type, f"rocdl.readfirstlane {value} : {value.type}")

    def buffer(self, pointer, size, flags=0x27000):
        operands = [pointer, self.lift(0, "i16"), self.lift(size, "i64"), self.lift(flags)]
        return self.value(RESOURCE, f"rocdl.make.buffer.rsrc {names(operands)} : {pointer.type} to {RESOURCE}")

    def buffer_load(self, type, buffer, offset, scalar=0):
        operands = names(map(self.lift, [buffer, offset, scalar, 0]))
        return self.value(type, f"rocdl.raw.ptr.buffer.load {operands} : {type}")

    def buffer_store(self, value, buffer, offset):
        self.emit(f"rocdl.raw.ptr.buffer.store {names(map(self.lift, [value, buffer, offset, 0, 0]))} : {value.type}")

    def mfma(self, name, a, b, c, broadcast=0):
        operands = [a, b, c, *map(self.lift, [0, 0, broadcast])]
        return self.value(c.type, f"rocdl.mfma.{name} {names(operands)} : ({types(operands)}) -> {c.type}")

    def read_transposed(self, pointer):
        return self.value("vector<4xi16>", f"rocdl.ds.read.tr16.b64 {pointer} : {SHARED} -> vector<4xi16>")
