"""Writes small thread-level modules, and runs them in the simulator.

m = Module(threads=32)
out = m.output(np.zeros(32, np.int32))
m.store(out.at(m.thread), m.thread * 2)
m.run()
"""

import contextlib
import itertools

import ml_dtypes
import numpy as np
import pytest

import tilewright as tw
from tilewright._runtime import Call
from tilewright.programs import Program

BF16 = ml_dtypes.bfloat16
GLOBAL, SHARED, CLUSTER = "!llvm.ptr<1>", "!llvm.ptr<3>", "!llvm.ptr<7>"
TYPES = {
    "int8": "i8",
    "uint8": "i8",
    "int16": "i16",
    "uint16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint64": "i64",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
}
MATRIX = "shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>"


def simulate(ir, *arguments, target="sm_90a"):
    with tw.simulate(target):
        Program(ir).on_host("")(Call(list(arguments)))


def reports(pattern):
    """Expects a fault whose message starts with `pattern`."""
    return pytest.raises(tw.SimulationError, match="(?s)^" + pattern)


def aligned(values):
    """A copy whose first element is aligned as on a GPU."""
    memory = np.zeros(values.nbytes + 256, np.uint8)
    start = -memory.ctypes.data % 256
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def _operator(operation):
    def apply(self, other):
        result = "i1" if "icmp" in operation else self.type
        return self.module.value(result, f"llvm.{operation} {self}, {self.module.lift(other, self.type)} : {self.type}")

    return apply


class Value:
    def __init__(self, module, name, type, element="i8"):
        self.module, self.name, self.type, self.element = module, name, type, element

    def __str__(self):
        return self.name

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __floordiv__, __mod__ = map(_operator, ["sub", "sdiv", "srem"])
    __and__, __or__, __xor__ = map(_operator, ["and", "or", "xor"])
    __eq__, __lt__, __ge__ = (_operator(f'icmp "{predicate}"') for predicate in ["eq", "slt", "sge"])

    def cast(self, operation, type):
        return self.module.value(type, f"llvm.{operation} {self} : {self.type} to {type}")

    def at(self, index):
        """The pointer to an element."""
        text = f"llvm.getelementptr {self}[{self.module.lift(index)}] : ({self.type}, i32) -> {self.type}, "
        return self.module.value(self.type, text + self.element).to(self.element)

    def to(self, element):
        return Value(self.module, self.name, self.type, element)


def names(values):
    return ", ".join(map(str, values))


def types(values):
    return ", ".join(value.type for value in values)


class Module:
    target = "sm_90a"

    def __init__(self, threads=32, blocks=1, cluster=1, shared=4096, attributes=""):
        self.launch = f"threads {threads} cluster {cluster} shared {shared}"
        self.attributes = self.kernel_attributes(threads) + (attributes and f", {attributes}")
        self.numbers = itertools.count()
        self.arrays, self.signature, self.steps, self.maps, self.passed, self.parameters = [], [], [], [], [], []
        self.lines, self.globals = [], []
        self.blocks = self.step(f"constant {blocks}")
        self.thread, self.block = self.indices()
        self.shared = self.value(SHARED, f"llvm.mlir.addressof @shared_memory : {SHARED}")

    def kernel_attributes(self, threads):
        return f"nvvm.kernel, nvvm.reqntid = array<i32: {threads}>"

    def indices(self):
        return self.register("tid.x"), self.register("ctaid.x")

    # The launch plan.

    def step(self, text):
        self.steps.append(f"%{len(self.steps)} = {text}")
        return f"%{len(self.steps) - 1}"

    def parameter(self, passed, type):
        self.passed.append(f"pass {passed}")
        self.parameters.append(f"%p{len(self.parameters)}: {type}")
        return f"%p{len(self.parameters) - 1}"

    def declare(self, array, facts):
        self.signature.append(f'parameter \\"a{len(self.arrays)}\\" {array.dtype.name} rank {array.ndim} {facts}')
        self.arrays.append(array)
        return len(self.arrays) - 1

    def input(self, array, facts=""):
        address = self.step(f"address {self.declare(array, facts)}")
        return Value(self, self.parameter(f"bits64 {address}", GLOBAL), GLOBAL, TYPES[array.dtype.name])

    def output(self, array):
        return self.input(array, "written")

    def tensor_map(self, array, box, swizzle=0, store=False):
        index = self.declare(array, f"contiguous {array.ndim - 1} aligned" + " written" * store)
        axes = [f"axis {i} extent {self.step(f'extent {index} {i}')} box {box[i]}" for i in range(array.ndim)]
        self.maps.append(f"map array {index} swizzle {swizzle}{' store' * store} {' '.join(reversed(axes))}")
        type = "!llvm.ptr {llvm.byval = !llvm.array<128 x i8>, llvm.align = 64, nvvm.grid_constant}"
        return self.parameter(f"map {len(self.maps) - 1}", type)

    def text(self):
        kernel = f'kernel \\"k\\" blocks {self.blocks} {self.launch}'
        plan = " ".join([*self.signature, *self.steps, kernel, *self.maps, *self.passed])
        return "\n".join(
            [
                f'module attributes {{tile.plan = "{plan}"}} {{',
                "llvm.mlir.global external @shared_memory() {addr_space = 3 : i32} : !llvm.array<0 x i8>",
                *self.globals,
                f"llvm.func @k({', '.join(self.parameters)}) attributes {{{self.attributes}}} {{",
                *self.lines,
                "llvm.return } }",
            ]
        )

    def run(self):
        simulate(self.text(), *self.arrays, target=self.target)

    # Values and control flow.

    def emit(self, text):
        self.lines.append(text)

    def fresh(self, type):
        return Value(self, f"%v{next(self.numbers)}", type)

    def values(self, result_types, text):
        results = [self.fresh(type) for type in result_types]
        self.emit(f"{names(results)} = {text}")
        return results

    def value(self, type, text):
        return self.values([type], text)[0]

    def lift(self, number, type="i32"):
        if isinstance(number, Value):
            return number
        number = int(number) if type.startswith("i") else float(number)
        return self.value(type, f"llvm.mlir.constant({number} : {type}) : {type}")

    def op(self, template, *operands):
        """Emits an operation with no results. Plain numbers among its operands are i32."""
        self.emit(template.format(*map(self.lift, operands)))

    def register(self, name):
        return self.value("i32", f"nvvm.read.ptx.sreg.{name} : i32")

    @contextlib.contextmanager
    def when(self, condition):
        label = f"^if{next(self.numbers)}"
        self.emit(f"llvm.cond_br {condition}, {label}, {label}end\n{label}:")
        yield
        self.emit(f"llvm.br {label}end\n{label}end:")

    @contextlib.contextmanager
    def loop(self, start, stop, step=1, carried=None):
        """Yields the index. The list `carried` is updated in place, by the body and for what follows."""
        carried = [] if carried is None else carried
        label = f"^loop{next(self.numbers)}"

        def jump(index):
            self.emit(f"llvm.br {label}({names([index, *carried])} : {types([index, *carried])})")

        jump(self.lift(start))
        index, *arguments = [self.fresh("i32"), *(self.fresh(value.type) for value in carried)]
        self.emit(f"{label}({', '.join(f'{each}: {each.type}' for each in [index, *arguments])}):")
        self.emit(f"llvm.cond_br {index < stop}, {label}body, {label}end\n{label}body:")
        carried[:] = arguments
        yield index
        jump(index + step)
        self.emit(f"{label}end:")
        carried[:] = arguments

    # Memory.

    def load(self, pointer):
        return self.value(pointer.element, f"llvm.load {pointer} : {pointer.type} -> {pointer.element}")

    def store(self, pointer, value):
        value = self.lift(value, pointer.element)
        self.emit(f"llvm.store {value}, {pointer} : {value.type}, {pointer.type}")

    def copy(self, source, target, count, threads):
        with self.loop(self.thread % threads, count, threads) as i:
            self.store(target.at(i), self.load(source.at(i)))

    def begin_item(self, item):
        self.op('llvm.call_intrinsic "llvm.tile.begin_item"({}) : (i32) -> ()', item)

    def barrier(self):
        self.emit("nvvm.barrier")

    def sync_warp(self):
        self.op("nvvm.bar.warp.sync {} : i32", -1)

    def sync_cluster(self):
        self.emit("nvvm.cluster.arrive\nnvvm.cluster.wait")

    def fence_proxy(self):
        self.emit("nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}")

    def elect(self):
        return self.value("i1", "nvvm.elect.sync -> i1")

    def peer(self, pointer, rank):
        return self.value(CLUSTER, f"nvvm.mapa {pointer}, {self.lift(rank)} : {SHARED} -> {CLUSTER}").to(
            pointer.element
        )

    def mbarriers(self, offset, counts):
        """Initializes them; the caller must then synchronize."""
        first = self.shared.at(offset).to("i64")
        with self.when(self.thread == 0):
            for index, count in enumerate(counts):
                self.op(f"nvvm.mbarrier.init {{}}, {{}} : {SHARED}, i32", first.at(index), count)
            self.emit("nvvm.fence.mbarrier.init")
        return first

    def arrive(self, barrier):
        self.emit(f"nvvm.mbarrier.arrive {barrier} : {barrier.type}")

    def expect(self, barrier, size):
        self.op(f"nvvm.mbarrier.arrive.expect_tx {{}}, {{}} : {SHARED}, i32", barrier, size)

    def wait(self, barrier, parity):
        self.op("ptx.mbarrier.wait {}, {}", barrier, parity)

    def box(self, origin):
        return f"box[{names(map(self.lift, reversed(origin)))}]"

    def bulk_load(self, buffer, tensor, origin, barrier, multicast=None):
        mask = "" if multicast is None else f"multicast_mask = {self.lift(multicast, 'i16')}"
        self.emit(
            f"nvvm.cp.async.bulk.tensor.shared.cluster.global {buffer.cast('addrspacecast', CLUSTER)}, {tensor}, "
            f"{barrier}, {self.box(origin)} {mask} : {CLUSTER}, !llvm.ptr"
        )

    def bulk_store(self, tensor, origin, buffer, add=False):
        name, kind = ("reduce", "{redKind = #nvvm.tma_redux_kind<add>}") if add else ("global.shared.cta", "")
        self.emit(
            f"nvvm.cp.async.bulk.tensor.{name} {tensor}, {buffer}, {self.box(origin)} {kind} : !llvm.ptr, {SHARED}"
        )
        self.emit("nvvm.cp.async.bulk.commit.group")

    def bulk_wait(self, pending=0, read=True):
        self.emit(f"nvvm.cp.async.bulk.wait_group {pending} {'{read}' * read}")

    # Matrices.

    def store_matrices(self, row, registers, layout="row"):
        attributes = f"{{layout = #nvvm.mma_layout<{layout}>, {MATRIX}}}"
        self.emit(f"nvvm.stmatrix {row}, {names(registers)} {attributes} : {SHARED}, {types(registers)}")

    def load_matrices(self, row, count, layout="row"):
        type = "i32" if count == 1 else f"!llvm.struct<({', '.join(['i32'] * count)})>"
        attributes = f"{{num = {count} : i32, layout = #nvvm.mma_layout<{layout}>, {MATRIX}}}"
        loaded = self.value(type, f"nvvm.ldmatrix {row} {attributes} : ({SHARED}) -> {type}")
        if count == 1:
            return [loaded]
        return [self.value("i32", f"llvm.extractvalue {loaded}[{i}] : {type}") for i in range(count)]

    def pack(self, low, high, element):
        pair = self.value("vector<2xf32>", "llvm.mlir.poison : vector<2xf32>")
        for index, part in enumerate([low, high]):
            pair = self.value(pair.type, f"llvm.insertelement {part}, {pair}[{self.lift(index)} : i32] : {pair.type}")
        return pair.cast("fptrunc", f"vector<2x{element}>").cast("bitcast", "i32")

    def descriptor(self, buffer, swizzle, leading, stride):
        fields = {0: 0, 128: 1, 64: 2, 32: 3}[swizzle] << 62 | stride >> 4 << 32 | leading >> 4 << 16
        return (buffer.cast("ptrtoint", "i32") % 0x40000 // 16).cast("zext", "i64") | fields

    def wgmma(self, element, a, b, accumulators, accumulate=1, flags=""):
        return self.values(
            ["f32"] * len(accumulators),
            f"ptx.wgmma {element} ({names(a)} : {types(a)}), {b}, {self.lift(accumulate, 'i1')} "
            f"[{names(accumulators)}] {{{flags}}} : {types(accumulators)}",
        )

    def pin(self, values):
        return self.values(
            [value.type for value in values], f"ptx.pin {names(values)} : ({types(values)}) -> ({types(values)})"
        )

    def fence_wgmma(self):
        self.emit("nvvm.wgmma.fence.aligned")

    def commit_wgmma(self):
        self.emit("nvvm.wgmma.commit.group.sync.aligned")

    def wait_wgmma(self, pending):
        self.emit(f"nvvm.wgmma.wait.group.sync.aligned {pending}")
