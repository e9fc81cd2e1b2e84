"""The rarer operations, each wrapped so that small integers go in and come out.

Each rule gives a value of the shape that is asked for, in any dtype, or None if it cannot.
"""

from dataclasses import dataclass
from typing import Any

from fuzz.draft import BYTES, Axis, Value, along, elements, fixed, sizes, subscript
from fuzz.tiles import FLOAT8, UNSIGNED, accumulator_of, is_float

MOST_SORTED_ELEMENTS = 2048

# Where each is defined, and ten times its value is far from a tie.
DOMAINS = {
    **dict.fromkeys(["exp", "tanh", "sigmoid", "erf", "sin", "cos"], (-3, 2)),
    **dict.fromkeys(["exp2", "log1p", "sqrt"], (0, 4)),
    **dict.fromkeys(["log", "log2", "rsqrt"], (1, 9)),
}

# Associative, and the first does not commute.
COMBINERS = ["lambda p, q: tw.where(q != 0, q, p)", "lambda p, q: p + q", "tw.minimum"]
SEGMENTED_SUM = "lambda p, q: (p[0] | q[0], tw.where(q[0], q[1], p[1] + q[1]))"

RULES = {}


def rule(weight):
    def register(function):
        RULES[function] = weight
        return function

    return register


@dataclass
class Idioms:
    maker: Any  # The `Expressions` that makes operands.
    shape: tuple[Axis, ...]
    dtype: str
    depth: int
    source: Value | None = None  # An operand to prefer, which has the shape.

    def __post_init__(self):
        self.dice = self.maker.dice
        self.rank = len(self.shape)
        self.axis = self.dice.randrange(self.rank) if self.rank else 0
        self.has_room = 4 * elements(self.shape) <= self.maker.profile.most_elements

    def choose(self):
        while True:
            if value := self.dice.weighted(RULES)(self):
                return self.maker.cast(value, self.dtype)

    def part(self, dtype=None, shape=None):
        dtype, shape = dtype or self.dtype, self.shape if shape is None else shape
        if self.source and shape == self.shape:
            source, self.source = self.source, None
            return self.maker.cast(source, dtype)
        return self.maker.tile(shape, dtype, self.depth - 1)

    def result(self, text, dtype=None):
        return Value(text, self.shape, dtype or self.dtype)

    def with_axis(self, axis, replace=False):
        return (*self.shape[: self.axis], axis, *self.shape[self.axis + replace :])

    def at_axis(self, index):
        return subscript([":"] * self.axis + [index])

    def position(self, size):
        """Into an axis of a tile, from either end, and known at compile time or not."""
        return self.dice.among(str(self.dice.randrange(-size, size)), f"{self.maker.counter().index} % {size}")

    # Elementwise

    @rule(10)
    def function(self):
        name, dtype = self.dice.choice(list(DOMAINS)), self.dice.among("float32", "float32", "float64")
        precision = ", precision='fast'" * self.dice.chance(0.15)
        low, high = DOMAINS[name]
        return self.result(f"tw.rint(tw.{name}(tw.clip({self.part(dtype)}, {low}, {high}){precision}) * 10)", dtype)

    @rule(3)
    def quotient(self):
        quotient = self.dice.among("{} / 6", "tw.divide({}, 6)").format(f"({self.part('float32')} * 2 + 1)")
        return self.result(f"tw.{self.dice.among('floor', 'ceil')}({quotient})", "float32")

    @rule(1)
    def not_a_number(self):
        marked = f"tw.where({self.part('float32')} < 0, tw.nan, tw.full({sizes(self.shape)}, 1))"
        return self.result(f"tw.isnan({marked})", "bool")

    @rule(4)
    def integer_arithmetic(self):
        dtype = self.dice.among("int16", "int32", "int64")
        form = self.dice.among("({} << 2)", "({} >> 1)", "({} | 5)", "(~{})", "tw.cdiv({}, 3)", "({} ** 2)", "(+{})")
        return self.result(form.format(self.part(dtype)), dtype)

    @rule(3)
    def unsigned(self):
        dtype = self.dice.choice(UNSIGNED)
        form = self.dice.among("({} // 3)", "({} >> 1)", "tw.maximum({}, 1)", "({} % 3)")
        return self.result(form.format(f"tw.clip({self.part()}, 0, 100).astype(tw.{dtype})"), dtype)

    @rule(5)
    def float8(self):
        dtype = self.dice.choice(FLOAT8)
        rounded = f"({self.part('float32')} * {self.dice.among(1, 9, 300)}).astype(tw.{dtype})"
        chosen = f"tw.where({self.maker.mask(self.shape)}, {rounded}, {self.maker.load(self.shape, dtype)})"
        return self.result(f"({chosen}.astype(tw.float32) % 13)", "float32")

    @rule(5)
    def packed(self):
        if not self.shape or self.shape[-1].size % 8:
            return None
        dtype = self.dice.among("float16", "bfloat16", "float32", "int32")
        return self.result(f"({self.maker.unpacked(self.shape, dtype)} % 7)", dtype)

    @rule(4)
    def view(self):
        old, new = self.dice.among(*BYTES), self.dice.among("int8", "int16", "int32")
        if not self.shape or old not in self.maker.profile.dtypes or (is_float(old) and BYTES[old] != BYTES[new]):
            return None
        size, rest = divmod(self.shape[-1].size * BYTES[new], BYTES[old])
        if rest or (BYTES[old] < BYTES[new] and not self.has_room):
            return None
        source = self.part(old, self.shape if old == new else (*self.shape[:-1], fixed(size)))
        # The sign of a zero is not kept track of.
        return self.result(f"({f'tw.abs({source})' if is_float(old) else source}.view(tw.{new}) % 11)", new)

    @rule(4)
    def random(self):
        seed = self.maker.draft.scalar(self.dice.among(7, -1, 2**40 + 3))
        counter = f"({self.part('int64')} + {self.maker.counter().index})"
        forms = {
            f"(tw.random.bits({seed}, {counter}) % 5)": "uint32",
            f"(tw.random.philox((1, {seed}), (2, {counter}, 3, 4))[{self.dice.randrange(4)}] % 5)": "uint32",
            f"tw.floor(tw.random.uniform({seed}, {counter}) * 8)": "float32",
            f"tw.rint(tw.random.normal({seed}, {counter}))": "float32",
        }
        return self.result(*self.dice.choice(list(forms.items())))

    @rule(2)
    def helper(self):
        """A call, and a choice that is made at run time."""
        return self.result(f"(lambda p, q: p if {self.maker.condition()} else q)({self.part()}, {self.part()})")

    # Shapes

    @rule(2)
    def stack(self):
        if not self.shape or self.shape[self.axis].size > 4:
            return None
        others = self.shape[: self.axis] + self.shape[self.axis + 1 :]
        parts = [self.part(shape=others) for _ in range(self.shape[self.axis].size)]
        return self.result(f"tw.stack([{subscript(parts)}], {self.axis})")

    @rule(2)
    def index(self):
        if not self.has_room or self.rank > 3:
            return None
        size = self.dice.among(1, 2, 3, 4)
        return self.result(f"{self.part(shape=self.with_axis(fixed(size)))}[{self.at_axis(self.position(size))}]")

    @rule(3)
    def update(self):
        if not self.shape:
            return None
        size = self.shape[self.axis].size
        if self.dice.chance(0.5):
            index, shape = self.position(size), self.shape[: self.axis] + self.shape[self.axis + 1 :]
        else:
            chosen = range(self.dice.randrange(size), size, self.dice.among(1, 1, 2, 3))
            index, shape = f"{chosen.start}::{chosen.step}", self.with_axis(fixed(len(chosen)), replace=True)
        return self.result(f"{self.part()}.at[{self.at_axis(index)}].set({self.part(shape=shape)})")

    @rule(3)
    def gather(self):
        has_span = self.rank > 1 and self.dice.chance(0.5)
        shape = self.shape[:-1] if has_span else self.shape
        indices = [f"{self.part('int32', each)} + 2" for each in (shape, self.maker.narrowed(shape))]
        extents = [4, 5]
        if has_span:
            indices.append(self.shape[-1].span or f"tw.span(0, {self.shape[-1].size})")
            extents.append(self.shape[-1].extent)
        array = self.maker.draft.array(self.dtype, extents, self.dice.chance(0.5))
        return self.result(f"tw.gather({array}, ({subscript(indices)}), fill={self.dice.among(0, 3)})")

    # Reductions and scans

    @rule(7)
    def reduction(self):
        if not self.has_room or self.rank > 2:
            return None
        source = self.part(shape=self.with_axis(self.maker.axis(self.shape)))
        forms = [
            (f"tw.reduce({self.dice.choice(COMBINERS)}, {source}, {self.axis})", self.dtype),
            (f"tw.reduce({SEGMENTED_SUM}, (lambda p: (p > 1, p))({source}), {self.axis})[1]", self.dtype),
            (f"({source} // 2 % 2 * 2 - 1).prod({self.axis})", accumulator_of(self.dtype)),
            (f"{source}.argmin({self.axis})", "int64"),
            (f"({source} // 2).astype(tw.bool).any({self.axis})", "bool"),
            (f"({source} < 2).all({self.axis})", "bool"),
        ]
        return self.result(*self.dice.choice(forms))

    @rule(4)
    def scan(self):
        if not self.shape:
            return None
        source, rest = self.part(), f"{self.axis}, {self.dice.chance(0.5)}"
        forms = [
            (f"tw.scan({self.dice.choice(COMBINERS)}, {source}, {rest})", self.dtype),
            (f"tw.scan({SEGMENTED_SUM}, (lambda p: (p > 1, p))({source}), {rest})[1]", self.dtype),
            (f"tw.where({source} < 0, -1, 1).cumprod({self.axis})", "int64"),
        ]
        return self.result(*self.dice.choice(forms))

    @rule(3)
    def topk(self):
        if not self.shape or not self.has_room or 2 * elements(self.shape) > MOST_SORTED_ELEMENTS:
            return None
        k, wants_positions = self.shape[self.axis].size, self.dice.chance(0.5)
        # Positions would tell -0.0 from 0.0.
        dtype = "int32" if wants_positions else self.dtype
        source = self.part(dtype, self.with_axis(fixed(k + self.dice.among(0, 3, k)), replace=True))
        top = f"tw.topk({source}, {k}, {self.axis})[{int(wants_positions)}]"
        return self.result(top, "int64" if wants_positions else dtype)

    @rule(2)
    def histogram(self):
        if not self.shape:
            return None
        counted = self.maker.shape()
        if elements(counted) > MOST_SORTED_ELEMENTS:
            return None
        counts = f"tw.histogram({self.part('int32', counted)} * 2 + 3, {self.shape[self.axis].size}) % 7"
        return self.result(
            f"tw.broadcast_to({along(f'({counts})', self.axis, self.rank)}, {sizes(self.shape)})", "int32"
        )

    # Products

    @rule(12)
    def batched_product(self):
        if self.rank < 3 or elements(self.shape[:-2]) > 16:
            return None
        *batch, rows, columns = self.shape
        depth, dtype = fixed(self.dice.among(3, 16, 32)), self.dice.weighted(self.maker.profile.operand_dtypes)
        batches = self.dice.sample([tuple(batch), self.maker.narrowed(tuple(batch))], 2)
        left, right = self.part(dtype, (*batches[0], rows, depth)), self.part(dtype, (*batches[1], depth, columns))
        return self.result(f"({left} @ {right})", accumulator_of(dtype))

    @rule(4)
    def product(self):
        """Of vectors too, and of 8-bit floats."""
        if self.rank > 2:
            return None
        depth, dtype = fixed(self.dice.among(5, 16, 32)), self.dice.among("float16", "float32", *FLOAT8[:2])
        seam = 1 if self.rank == 2 else self.dice.randint(0, self.rank)
        left = self.maker.load((*self.shape[:seam], depth), dtype)
        right = self.maker.load((depth, *self.shape[seam:]), dtype)
        return self.result(
            f"tw.matmul({left}, {right}, precision={self.dice.among(None, 'tf32', 'fast')!r})", "float32"
        )
