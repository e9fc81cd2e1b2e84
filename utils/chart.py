"""Draws docs/reference/performance.svg from the tables of docs/reference/performance.md: python3 utils/chart.py"""

import math
import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean

PAGE = Path(__file__).parents[1] / "docs/reference/performance.md"
CHART = PAGE.with_suffix(".svg")
MEAN = "Geometric mean"

#: Rows of cells, without their markup. The first has the columns' names.
Table = list[list[str]]


@dataclass(frozen=True)
class Source:
    """Some figures in the section whose heading names `suite`."""

    label: str | None  # With none, each row is a bar under its own name.
    suite: str
    columns: tuple[str, ...]
    beside: str = ""  # The start of another column's name, where several tables have `columns`.
    rows: str = ""  # What the rows' names start with.
    first_only: bool = False  # Of the figures in a cell.


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float
    cases: list[float]


RATIO = ("Ratio",)
LAYERS = ("6144 x 4096", "4096 x 4096", "28672 x 4096", "4096 x 14336")
STORAGE = ("[batch, heads, length, d]", "[batch, length, heads, d]", "Ragged")
#: Columns of the chart, of groups under their titles.
PANELS = [
    {
        "Kernels and operators / their peer": [
            Source("Matmul / cuBLAS", "matmul", ("B as w.T", "B row-major")),
            Source("Linear layers / cuBLAS", "linear", LAYERS, first_only=True),
            Source("Grouped matmul / PyTorch", "grouped", ("Even", "Skewed")),
            Source("Mixture of experts / PyTorch", "grouped", RATIO, beside="Experts"),
            Source("Attention / cuDNN", "attention", STORAGE),
            Source("Attention variants / FlexAttention", "variants", RATIO, beside="FlexAttention"),
            Source("Attention backward / cuDNN", "backward", RATIO, beside="Operator", rows="Backward"),
            Source("Attention / FlashAttention-4", "peers", RATIO, rows="Forward"),
            Source("Its backward / FlashAttention-4", "peers", RATIO, rows="Backward"),
            Source("Decoding / cuDNN", "decode", RATIO, beside="Operator", rows="Decoding"),
            Source("fp8 matmul / PyTorch", "float8", RATIO, beside="Operands", rows="fp8"),
            Source("int8 matmul / PyTorch", "float8", RATIO, beside="Operands", rows="int8"),
            Source("Packed weights, M ≤ 16 / cuBLAS", "packed", ("M = 1", "M = 16")),
            Source("Softmax / a copy", "memory", ("softmax of examples/kernels.py",)),
            Source("RMSNorm / a copy", "memory", ("RMSNorm",)),
            Source("sm_80 matmul / cuBLAS on Hopper", "ampere", RATIO, rows="Matmul"),
        ],
        "Llama-3-8B / the stock model": [Source(None, "llama", ("Tilewright",))],
    },
    {"Kernels from papers / the fastest peer": [Source(None, "papers", RATIO, beside="Lines")]},
]

# Middle tones on no background, which read on white and on black.
INK, GAIN, LOSS = "#747d88", "#3584d6", "#d96c1f"
ROW, PLOT, MARGIN, LETTER = 21, 170, 44, 6.5  # In pixels.


class PageError(Exception):
    pass


def _cells(line: str) -> list[str]:
    plain = re.sub(r"[`*]", "", re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", line))
    return [cell.strip() for cell in plain.split("|")[1:-1]]


def _find_table(page: str, source: Source) -> Table:
    section = re.search(rf"^## [^\n]*\b{source.suite}\b.*?(?=^## |\Z)", page, re.MULTILINE | re.DOTALL)
    if not section:
        raise PageError(f"no heading names `{source.suite}`")
    tables = [list(map(_cells, text.splitlines())) for text in re.findall(r"(?:^\|.*\n?)+", section[0], re.MULTILINE)]
    found = [
        [names, *rows]
        for names, _, *rows in tables
        if set(source.columns) <= set(names) and any(name.startswith(source.beside) for name in names)
    ]
    if len(found) != 1:
        wanted = [*source.columns, *([f"{source.beside}..."] if source.beside else [])]
        raise PageError(f"expected one table under `{source.suite}` with the columns {wanted}, but found {len(found)}")
    return found[0]


def _figures(names: list[str], row: list[str], source: Source) -> list[float]:
    figures = []
    for name, cell in zip(names, row, strict=False):
        if name in source.columns and cell:
            if not re.fullmatch(r"\d+\.\d+(, \d+\.\d+)*", cell):
                raise PageError(f"expected ratios under '{name}' in the row '{row[0]}', but found '{cell}'")
            figures += map(float, cell.split(", ")[: 1 if source.first_only else None])
    if not figures:
        raise PageError(f"the row '{row[0]}' has no ratio under {list(source.columns)}")
    return figures


def read_bars(page: str, source: Source) -> list[Bar]:
    names, *rows = _find_table(page, source)
    chosen = [(row[0], _figures(names, row, source)) for row in rows if row[0].startswith(source.rows)]
    if not chosen:
        raise PageError(f"the table under `{source.suite}` has no row that starts with '{source.rows}'")
    if source.label is None:
        return [Bar(name, geometric_mean(figures), figures) for name, figures in chosen]
    cases = [figure for name, figures in chosen if name != MEAN for figure in figures]
    return [Bar(source.label, geometric_mean(dict(chosen).get(MEAN, cases)), cases)]


def _text(x: float, y: float, words: str, anchor: str = "start", bold: bool = False) -> str:
    weight = ' font-weight="bold"' * bold
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'


def _line(path: str, opacity: float = 1) -> str:
    return f'<path d="{path}" fill="none" stroke="{INK}" stroke-opacity="{opacity}"/>'


def _draw_panel(groups: dict[str, list[Bar]], left: float, low: float, high: float) -> tuple[list[str], float, float]:
    """Its elements, its right edge and its bottom."""
    plot = left + LETTER * max(len(bar.label) for bars in groups.values() for bar in bars) + 8
    right = plot + PLOT + MARGIN

    def x(ratio: float) -> float:
        return round(plot + PLOT * math.log(ratio / low) / math.log(high / low), 1)

    ticks = [2.0**power for power in range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)]
    elements, y = [], ROW / 2
    for title, bars in groups.items():
        elements.append(_text(left, y, title, bold=True))
        elements += [_line(f"M{x(tick)} {y + ROW / 2}v{ROW * len(bars)}", 1 if tick == 1 else 0.25) for tick in ticks]
        for bar in bars:
            y += ROW
            start, end = sorted([x(1), x(bar.ratio)])
            colour = LOSS if round(bar.ratio, 2) < 1 else GAIN
            elements.append(_text(plot - 8, y, bar.label, "end", bar.label == MEAN))
            elements.append(f'<rect x="{start}" y="{y - 7}" width="{end - start:.1f}" height="10" fill="{colour}"/>')
            if len(bar.cases) > 1:
                elements.append(_line(f"M{x(min(bar.cases))} {y + 3}v3H{x(max(bar.cases))}v-3"))
            elements.append(_text(right - 8, y, f"{bar.ratio:.2f}", "end", bar.label == MEAN))
        y += 1.5 * ROW
    y -= ROW / 2
    elements += [_text(x(tick), y, f"{tick:g}", "middle", tick == 1) for tick in ticks]
    return elements, right, y


def draw(page: str) -> str:
    panels = [
        {title: [bar for source in sources for bar in read_bars(page, source)] for title, sources in panel.items()}
        for panel in PANELS
    ]
    ratios = [ratio for panel in panels for bars in panel.values() for bar in bars for ratio in bar.cases]
    elements, width, height = [], 0.0, 0.0
    for panel in panels:
        drawn, right, bottom = _draw_panel(panel, width, min(0.5, *ratios), max(2, *ratios))
        elements, width, height = elements + drawn, right + 16, max(height, bottom)
    key = "Speed relative to the peer, on a log scale. A bar with a bracket is a geometric mean of cases in that range."
    elements.append(_text(width / 2, height + ROW, key, "middle"))
    width, height = math.ceil(width), math.ceil(height + 1.5 * ROW)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, *elements, "</svg>\n"])


if __name__ == "__main__":
    try:
        CHART.write_text(draw(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    except PageError as error:
        sys.exit(f"{PAGE}: error: {error}")
