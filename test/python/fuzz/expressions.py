"""Random expressions, well typed because each is made to order: asked for a shape and a dtype, a rule asks for the
operands that it needs. Arrays are declared as loads want them."""

import math
from dataclasses import dataclass

from fuzz.draft import HALVES, Axis, Counter, Draft, Scope, Value, along, as_tuple, elements, fixed, sizes, subscript
from fuzz.idioms import MOST_SORTED_ELEMENTS, Idioms
from fuzz.profiles import Profile
from fuzz.tiles import FLOAT8, LIMITS, UNSIGNED, accumulator_of, is_float

UNIT = fixed(1)
MOST_ARRAY_ELEMENTS = 100_000


@dataclass
class Expressions:
    draft: Draft
    profile: Profile
    scope: Scope

    @property
    def dice(self):
        return self.draft.dice

    def axis(self, beside=()):
        """An axis that makes a tile of a fair size with those `beside` it."""
        room = self.profile.most_elements // elements(beside)
        spans = [span for span in self.scope.spans if span.size <= room]
        if spans and self.dice.chance(0.5):
            return self.dice.choice(spans)
        choices = {size: weight for size, weight in self.profile.depths.items() if size <= room}
        return fixed(self.dice.weighted(choices or {min(self.profile.depths): 1}))

    def shape(self):
        shape = ()
        for _ in range(self.dice.weighted(self.profile.ranks)):
            shape += (self.axis(shape),)
        return shape

    def dtype(self):
        return self.dice.weighted(self.profile.dtypes)

    def cast(self, value, dtype):
        """Clipping on the way to a narrow dtype makes an exact result likelier."""
        if value.dtype == dtype:
            return value.text
        is_narrower = LIMITS[dtype] < min(LIMITS[value.dtype], LIMITS["float32"])
        clips = is_narrower and value.dtype not in UNSIGNED and self.dice.chance(0.4)
        return f"{f'tw.clip({value.text}, -15, 15)' if clips else value.text}.astype(tw.{dtype})"

    # Scalars

    def counter(self):
        counters = self.scope.counters + [span.ordinal for span in self.scope.spans]
        return self.dice.choice(counters + counters[-1:] * 2)

    def loaded_integer(self, low, high):
        counter = self.counter()
        return f"{self.draft.array('int32', [counter.extent], False, (low, high))}[{counter.index}]"

    def number(self):
        """A small Python number, which takes the dtype of a tile beside it."""
        literal = self.dice.among(-2, -1, 2, 3)
        return self.dice.among(
            lambda: f"({literal})", lambda: self.draft.scalar(literal), lambda: self.counter().index
        )()

    def condition(self):
        rules = {
            lambda: f"{self.counter().index} % {self.dice.among(2, 3)} {self.dice.among('==', '!=')} 1": 8,
            lambda: f"{self.counter().index} < {self.draft.scalar(self.dice.randrange(4))}": 4,
            lambda: f"{self.loaded_integer(0, 2)} > 0": 4,
            lambda: f"not {self.loaded_integer(0, 1)}": 1,
            lambda: f"({self.condition()}) {self.dice.among('and', 'or')} ({self.condition()})": 2,
            lambda: f"{self.leaf((self.axis(),), 'float32')}.sum() > 0": 1,
        }
        return self.dice.weighted(rules)()

    # Memory

    def _leading_counters(self, shape):
        """Scalar indices that make a load differ from item to item and from step to step."""
        chosen, room = [], MOST_ARRAY_ELEMENTS // max(math.prod(axis.extent for axis in shape), 1)
        ordinals = [span.ordinal for span in self.scope.spans[-2:] if span not in shape and self.dice.chance(0.2)]
        for counter in reversed(self.scope.counters + ordinals):
            if counter.extent <= room and len(shape) + len(chosen) < 4 and self.dice.chance(0.7):
                chosen.append(counter)
                room //= max(counter.extent, 1)
        return chosen if chosen or shape else [Counter("0", 1)]

    def _scrambled_index(self, axis):
        rules = {
            lambda: f"{self.draft.array('int32', [axis.extent], False, (-1, axis.extent))}[{axis.index}]": 3,
            lambda: f"({axis.positions} * {self.dice.among(3, -1)}) % {axis.extent + 1}": 1,
            lambda: f"{axis.span or f'tw.span(0, {axis.size})'} + {self.dice.among(-8, -3, 1, 8, 16)}": 2,
            lambda: f"tw.span({self.loaded_integer(-2, axis.extent)}, {axis.size})": 1,
            lambda: f"tw.span(3, {axis.size}, {self.loaded_integer(0, axis.extent)}) - 2": 1,
            lambda: f"tw.span({axis.span}.stop - {axis.span}.size, {axis.size})": 1 if axis.span else 0,
        }
        return self.dice.weighted(rules)()

    def load(self, shape, dtype, plain=False, values=None):
        """A `plain` load is of an aligned array, with no gather, fill or mask."""
        earlier = [access for access in self.scope.accesses if (access.shape, access.dtype) == (shape, dtype)]
        if earlier and not plain and self.dice.chance(0.4):
            return self.dice.choice(earlier).text

        axes = [*self._leading_counters(shape), *shape]
        extents = [max(axis.extent + self.dice.weighted({0: 90, 8: 4, 3: 3, -1: 3}), 0) for axis in axes]
        array = self.draft.array(dtype, extents, plain or self.dice.chance(self.profile.aligned_share), values)
        indices = [axis.index for axis in axes]
        if shape and not plain and self.dice.chance(0.2):
            position = -self.dice.randint(1, len(shape))
            indices[position] = self._scrambled_index(shape[position])
        if shape and not plain and self.dice.chance(0.15):
            mask = f", where={self.mask(shape)}" if self.dice.chance(0.5) else ""
            return f"tw.load({array}, {as_tuple(indices)}, fill={self.dice.among(0, 1, -3)}{mask})"
        self.scope.accesses.append(Value(f"{array}[{subscript(indices)}]", shape, dtype))
        return self.scope.accesses[-1].text

    # Tiles

    def mask(self, shape):
        """A tile of bools that broadcasts to `shape`."""
        rank = len(shape)
        first, second = self.dice.sample(range(rank), 2) if rank > 1 else (0, 0)

        def positions(axis):
            return along(shape[axis].positions, axis, rank)

        def diagonal():
            order, shift = self.dice.among("<", "<=", ">", ">="), self.dice.among(0, 0, 5, -20)
            return f"({positions(first)} {order} {positions(second)}{f' + {shift}' if shift else ''})"

        rules = {lambda: f"({self.leaf(self.narrowed(shape), self.dtype())} {self.dice.among('>', '<=', '!=')} 0)": 3}
        if rank:
            rules |= {
                lambda: f"({positions(first)} < {self.draft.scalar(self.dice.randint(0, shape[first].extent))})": 2,
                lambda: f"({positions(first)} % {self.dice.among(2, 3, 8)} != 1)": 1,
                lambda: along(f"{shape[first].span}.valid", first, rank): 3 if shape[first].span else 0,
                lambda: f"({self.mask(shape)} {self.dice.among('&', '|', '& ~')} {self.mask(shape)})": 2,
                diagonal: 4 if rank > 1 else 0,
            }
        return self.dice.weighted(rules)()

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        if not shape or self.dice.chance(0.45):
            return shape
        axis = self.dice.randrange(len(shape))
        return shape[1:] if self.dice.chance(0.3) else (*shape[:axis], UNIT, *shape[axis + 1 :])

    def reduced(self, value, axis, keepdims):
        method = self.dice.weighted({"sum": 10, "max": 6, "min": 3, "argmax": 1})
        dtype = {"sum": accumulator_of(value.dtype), "argmax": "int64"}.get(method, value.dtype)
        shape = (*value.shape[:axis], *[UNIT] * keepdims, *value.shape[axis + 1 :])
        call = f"{method}({axis}{', keepdims=True' * keepdims})"
        if method == "max" and is_float(dtype) and self.dice.chance(0.3):
            masked = f"tw.where({self.mask(value.shape)}, {value.text}, -tw.inf)"
            return Value(f"tw.maximum({masked}.{call}, -9)", shape, dtype)
        return Value(f"{value.text}.{call}", shape, dtype)

    def _ways_to_reuse(self, variable, shape):
        """Thunks that each give `variable` the sizes of `shape`."""
        have, want = sizes(variable.shape), sizes(shape)
        if have == want:
            yield from [lambda: variable] * 3
        if len(have) == 2 and have[::-1] == want:
            yield lambda: Value(f"{variable.text}.T", shape, variable.dtype)
        if have != want and math.prod(have) == math.prod(want):
            yield lambda: Value(f"{variable.text}.reshape({want})", shape, variable.dtype)
        for axis in range(len(have)):
            for keepdims in (False, True):
                if have != want == (*have[:axis], *[1] * keepdims, *have[axis + 1 :]):
                    yield lambda axis=axis, keepdims=keepdims: self.reduced(variable, axis, keepdims)

    def leaf(self, shape, dtype):
        ways = [way for variable in self.scope.variables for way in self._ways_to_reuse(variable, shape)]
        if ways and self.dice.chance(0.6):
            return self.cast(self.dice.choice(ways)(), dtype)
        if shape and self.dice.chance(0.08):
            axis = self.dice.randrange(len(shape))
            ramp = along(f"({shape[axis].positions} % 5)", axis, len(shape))
            return f"tw.broadcast_to({ramp}, {sizes(shape)}).astype(tw.{dtype})"
        if self.dice.chance(0.2) and (stored := self.dtype()) != dtype:
            return f"{self.load(shape, stored)}.astype(tw.{dtype})"
        return self.load(shape, dtype)

    def elementwise(self, value, depth=0):
        """An expression around `value`, of the same shape and dtype."""
        text, shape, dtype = value.text, value.shape, value.dtype

        def other():
            return self.tile(self.narrowed(shape), dtype, depth)

        def both(form):
            return form.format(*self.dice.sample([text, other()], 2))

        rules = {
            lambda: both(self.dice.among("({} + {})", "({} + {})", "({} - {})", "({} * {})")): 10,
            lambda: f"({text} {self.dice.among('+', '-', '*')} {self.number()})": 4,
            lambda: both(self.dice.among("tw.maximum({}, {})", "tw.minimum({}, {})")): 3,
            lambda: self.dice.among(f"tw.abs({text})", f"(-{text})", f"tw.maximum({text}, 0)"): 2,
            lambda: both(f"tw.where({self.mask(shape)}, {{}}, {{}})"): 2,
            lambda: f"tw.where({self.mask(shape)}, {text}, {self.dice.among(0, 0, 1)})": 3,
            lambda: f"({text} {self.dice.among('//', '%', '&', '^')} {self.dice.among(3, 4, -5)})": 4
            * ("int" in dtype),
        }
        return Value(self.dice.weighted(rules)(), shape, dtype)

    def unpacked(self, shape, dtype, plain=False):
        """From bytes of any value. The last axis must be a multiple of 8."""
        bits, kind = self.dice.among(1, 2, 3, 4, 4, 4, 5, 6, 7), self.dice.among("int", "uint")
        data = self.load((*shape[:-1], fixed(shape[-1].size * bits // 8)), "int8", plain, values=(-128, 127))
        if bits == 4 and self.dice.chance(0.4):
            # With these bits set, every value is whole.
            return f"({data} | 0x44).view(tw.float4_e2m1).astype(tw.{dtype})"
        return f"{data}.view(tw.{kind}({bits})).astype(tw.{dtype})"

    def operand(self, shape, dtype, plain=False):
        """An operand of a matrix product: most often straight from memory."""
        if self.profile.is_narrow and shape[1].size % 8 == 0 and self.dice.chance(0.4 if dtype in HALVES else 0.05):
            weights = self.unpacked(shape, dtype, plain)
            is_scaled = dtype in HALVES and self.dice.chance(0.6)
            return f"({weights} * {self.load(self.narrowed(shape), dtype, plain)})" if is_scaled else weights
        if not plain and self.dice.chance(0.5):
            computed = "float32" if dtype in FLOAT8 else dtype
            return self.cast(Value(self.tile(shape, computed, self.dice.among(0, 1)), shape, computed), dtype)
        if self.dice.chance(0.3):
            return f"{self.load(shape[::-1], dtype, plain)}.T"
        return self.load(shape, dtype, plain)

    def product(self, shape, depth: Axis | None = None, plain=False):
        rows, columns = shape
        depth = depth or self.axis((max(shape, key=lambda axis: axis.size),))
        dtype = self.dice.weighted(self.profile.operand_dtypes)
        left, right = self.operand((rows, depth), dtype, plain), self.operand((depth, columns), dtype, plain)
        if not self.profile.is_narrow:
            return Value(f"({left} @ {right})", shape, accumulator_of(dtype))
        precision = "tf32" if dtype == "float32" else self.dice.among(None, None, "fast")
        product = Value(f"tw.matmul({left}, {right}, {precision!r})", shape, accumulator_of(dtype))
        for _ in range(self.dice.among(0, 0, 0, 1, 2)):
            scales = self.load(self.dice.among((), shape[1:], (rows, UNIT)), "float32", plain)
            product = Value(f"({product.text} * {scales})", shape, "float32")
        return product

    def tile(self, shape, dtype, depth):
        """An expression of exactly this shape and dtype, nested at most `depth` deep."""
        if depth <= 0:
            return self.leaf(shape, dtype)
        rank = len(shape)
        axis = self.dice.randrange(rank) if rank else 0

        def part(shape, dtype=dtype):
            return Value(self.tile(shape, dtype, depth - 1), shape, dtype)

        def reduction():
            keepdims = rank > 0 and shape[axis].size == 1
            wider = (*shape[:axis], self.axis(shape), *shape[axis + keepdims :])
            return self.cast(self.reduced(part(wider), axis, keepdims), dtype)

        def transposition():
            order = self.dice.sample(range(rank), rank) if rank > 2 else [1, 0]
            return f"{part(tuple(shape[order.index(each)] for each in range(rank))).text}.transpose{tuple(order)}"

        def reshaping():
            total = elements(shape)
            first = self.dice.choice([size for size in range(1, 257) if total % size == 0])
            return f"{part((fixed(first), fixed(total // first))).text}.reshape({sizes(shape)})"

        def resized(size):
            return part((*shape[:axis], fixed(size), *shape[axis + 1 :])).text

        def slicing():
            size, step = shape[axis].size, self.dice.among(1, 1, 2, -1)
            whole = self.dice.among(2 * size, 2 * size, abs(step) * size + 3)
            spare = whole - abs(step) * (size - 1) - 1
            first = self.dice.among(0, spare, self.dice.randint(0, spare))
            chosen = f"{first}:{first + step * size}:{step}" if step > 0 else f"{-1 - first}:{-1 - first - size}:-1"
            return f"{resized(whole)}[{subscript([':'] * axis + [chosen])}]"

        def joining():
            size = shape[axis].size
            first = self.dice.among(size // 2, self.dice.randrange(1, size))
            return f"tw.concatenate([{resized(first)}, {resized(size - first)}], {axis})"

        def reordering():
            source, size, is_sortable = part(shape), shape[axis].size, elements(shape) <= MOST_SORTED_ELEMENTS
            positions = along(f"({shape[axis].positions} * 3 % {size})", axis, rank)
            return self.dice.among(
                lambda: f"tw.take_along_axis({source.text}, {positions}, {axis})",
                lambda: f"tw.scan(tw.maximum, {source.text}, {axis}, {self.dice.chance(0.5)})",
                lambda: self.cast(Value(f"{source.text}.cumsum({axis})", shape, accumulator_of(dtype)), dtype),
                lambda: f"tw.sort({source.text}, {axis}, {self.dice.chance(0.3)})" if is_sortable else source.text,
            )()

        has_room = 4 * elements(shape) <= self.profile.most_elements
        rules = {
            lambda: self.elementwise(part(shape), depth - 1).text: 12,
            lambda: self.cast(part(shape, self.dtype()), dtype): 2,
            lambda: f"tw.broadcast_to({part(self.narrowed(shape)).text}, {sizes(shape)})": 1,
            lambda: self.cast(self.product(shape), dtype): 6 * (rank == 2),
            reduction: 6 * (rank < 3 and has_room),
            transposition: 3 * (rank > 1),
            reshaping: 2 * (rank > 0),
            slicing: 2 * (rank > 0 and has_room),
            joining: 2 * (rank > 0 and shape[axis].size > 1),
            reordering: 2 * (rank > 0),
            lambda: Idioms(self, shape, dtype, depth).choose(): self.profile.idiom_weight,
        }
        return self.dice.weighted(rules)()
