"""Random kernels with dependent reductions: a maximum in one loop, and sums of exponentials in later ones."""

from fuzz.draft import HALVES
from fuzz.statements import indented

TOLERANCES = {"float32": 1e-4, "float16": 2e-3, "bfloat16": 1e-2}


class SoftmaxKernel:
    def __init__(self, draft):
        self.draft, self.dice = draft, draft.dice
        dice = self.dice
        self.multiplies = dice.chance(0.75)
        if self.multiplies:
            self.dtype = dice.choice(HALVES)
            self.rows = dice.weighted({64: 12, 128: 6, 192: 1, 40: 1})
            self.columns = dice.weighted({16: 3, 32: 6, 48: 2, 64: 6, 80: 1, 104: 1, 128: 1})
        else:
            self.dtype = dice.among("float32", "float32", *HALVES)
            self.rows, self.columns = dice.among(1, 4, 7, 16, 40), dice.among(7, 16, 32, 40, 64, 104)
        self.depth, self.value_depth = (dice.weighted({16: 5, 32: 6, 40: 1, 64: 5, 96: 1}) for _ in range(2))
        self.heads, self.group = dice.among((1, 1), (2, 1), (2, 2), (3, 1), (4, 2))
        self.queries = dice.extent(self.rows, dice.randint(2, 3) if self.heads < 4 else dice.randint(1, 2))
        self.keys = self.queries if dice.chance(0.3) else dice.extent(self.columns, dice.trips())
        self.key_head = "h" if self.group == 1 else f"h // {self.group}"
        self.exp, self.log = dice.among(("exp", "log"), ("exp", "log"), ("exp2", "log2"))
        self.is_moderate = dice.chance(0.8)  # Whether the scores stay near zero.
        self.tolerance = TOLERANCES[self.dtype]

    def array(self, *shape, dtype=None, **keywords):
        return self.draft.array(dtype or self.dtype, shape, self.dice.chance(0.95), **keywords)

    def key_rows(self, depth):
        return f"{self.array(self.heads // self.group, self.keys, depth)}[{self.key_head}, n, :{depth}]"

    def score(self):
        """Lines to put ahead of the loops, and the score of each query and key."""
        dice, lines = self.dice, []
        if self.multiplies:
            lines.append(f"query = {self.array(self.heads, self.queries, self.depth)}[h, m, :{self.depth}]")
            score, scale = f"query @ {self.key_rows(self.depth)}.T", round(self.depth**-0.5, 3)
        else:
            score, scale = f"{self.array(self.heads, self.queries, self.keys)}[h, m, n].astype(tw.float32)", 1.5
        scale *= dice.weighted({1: 9, -1: 1})
        if self.is_moderate or dice.chance(0.5):
            score += f" * {self.draft.scalar(scale) if dice.chance(0.3) else scale}"
        changes = {
            lambda: score: 12,
            lambda: f"4.0 * tw.tanh({score} / 4.0)": 2,
            lambda: f"{score} + (column - row) * 0.0625": 2,
            lambda: f"{score} + {self.array(self.queries, self.keys)}[m, n]": 2,
            lambda: f"{score} - 100.0": 0 if self.is_moderate else 6,
        }
        return lines, dice.weighted(changes)()

    def masks(self, keys, queries):
        dice = self.dice
        window = dice.among(1, self.columns, self.columns + 1, dice.randint(2, 2 * self.columns))
        window = self.draft.scalar(window) if dice.chance(0.3) else window
        causal = dice.among("(column <= row)", "(row >= column)", "(column < row + 1)", "(column < row)")
        shapes = {
            (): 4,
            (causal,): 6,
            (f"(column <= row + ({keys} - {queries}))",): 2,
            (causal, f"(row - column < {window})"): 3,
            (f"(column > row - {window})", f"(column < row + {window})"): 1,
            (f"({causal} | (column < {window}))",): 1,
            ("(column >= row)",): 1,
            ("((row + column) % 3 != 0)",): 1,
        }
        masks = [*dice.weighted(shapes), *["n.valid[None, :]"] * dice.chance(0.9)]
        if dice.chance(0.15):
            masks.append(f"(column < {self.length()})")
        return dice.sample(masks, len(masks))

    def length(self):
        return f"{self.array(self.heads, dtype='int32', values=(0, self.keys))}[h]"

    def output(self, extent, index, dtype=None):
        return f"{self.array(self.heads, self.queries, extent, dtype=dtype, written=True)}[h, m, {index}]"

    def sums(self, loop):
        """The loops after the maximum's, and the stores."""
        dice = self.dice
        weights = f"p = tw.{self.exp}(scores(n) - peak)"
        if self.multiplies:
            width, term = self.value_depth, f"{{}}.astype(tw.{self.dtype}) @ {self.key_rows(self.value_depth)}"
        else:
            width, term = 1, f"({{}} * {self.array(self.heads, self.keys)}[h, n]).sum(1, keepdims=True)"
        start = [f"total = tw.zeros(({self.rows}, 1))", f"acc = tw.zeros(({self.rows}, {width}))"]
        add_total, add_term = "total += p.sum(1, keepdims=True)", f"acc += {term.format('p')}"

        def two_passes():
            body, stores = dice.sample([add_total, add_term], 2), [f"{self.output(width, f':{width}')} = acc / total"]
            if dice.chance(0.2):
                # Accumulators that need another repair, and none.
                extra = dice.among("p * p", "tw.where(scores(n) > -tw.inf, 1.0, 0.0)")
                start.append(f"extra = tw.zeros(({self.rows}, 1))")
                body.append(f"extra += ({extra}).sum(1, keepdims=True)")
                stores.append(f"{self.output(1, ':1', 'float32')} = extra")
            return [*start, loop, *indented([weights, *body]), *stores]

        def three_passes():
            last = [weights, f"acc += {term.format('(p / total)')}"]
            store = f"{self.output(width, f':{width}')} = acc"
            return [*start, loop, *indented([weights, add_total]), loop, *indented(last), store]

        def probabilities():
            last = [weights, f"{self.output(self.keys, 'n')} = p / total"]
            return [start[0], loop, *indented([weights, add_total]), loop, *indented(last)]

        lines = dice.weighted({two_passes: 8, three_passes: 1, probabilities: 1 if self.multiplies else 5})()
        if dice.chance(0.25):
            lines.append(f"{self.output(1, ':1', 'float32')} = peak + tw.{self.log}(total)")
        return lines

    def body(self):
        dice = self.dice
        lines, score = self.score()
        keys, queries = self.draft.extent_text(self.keys), self.draft.extent_text(self.queries)
        if masks := self.masks(keys, queries):
            score = f"tw.where({' & '.join(masks)}, {score}, -tw.inf)"
        if dice.chance(0.12):
            lines.append(f"stop = {self.length()}")
            keys = "stop"
        # A maximum that starts far above the scores would make the weights underflow.
        floor = "-1.0" if self.is_moderate and self.dtype != "float16" and dice.chance(0.15) else "-tw.inf"
        loop = f"for n in tw.tiles({keys}, {self.columns}):"
        lines += [
            "def scores(n):",
            "    row, column = m.index[:, None], n.index[None, :]",
            f"    return {score}",
            f"peak = tw.full(({self.rows}, 1), {floor})",
            loop,
            "    peak = tw.maximum(peak, scores(n).max(1, keepdims=True))",
        ]
        if dice.chance(0.15):
            lines.append("peak = tw.where(peak == -tw.inf, 0.0, peak)")
        lines += self.sums(loop)
        grid = f"tw.grid({self.draft.extent_text(self.heads)}, tw.tiles({queries}, {self.rows}))"
        return [f"for h, m in {grid}:", *indented(lines)]
