"""The map of shared memory, and each tile's layout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from .markup import Facts, box, count, hue, label, picture, size, tag
from .source import Source

_WIDTH, _BAND = 960, 44
#: Layouts of tiles that are this many times smaller than the largest are folded away.
_MINOR = 16
#: Buffers of less than this share a row of the table.
_FEW_BYTES = 128


def _bands(buffers: list[Facts]) -> list[list[Facts]]:
    """Buffers that use the same bytes at different times go in different bands."""
    bands: list[list[Facts]] = []
    for buffer in buffers:
        free = [band for band in bands if band[-1]["offset"] + band[-1]["bytes"] <= buffer["offset"]]
        if free:
            free[0].append(buffer)
        else:
            bands.append([buffer])
    return bands


def _color(buffer: Facts) -> str:
    return hue(buffer["ring"]) if "ring" in buffer else "other"


def _draw_buffer(buffer: Facts, scale: float, y: float) -> Element:
    slots = buffer.get("slots", 1)
    x, width = buffer["offset"] * scale, buffer["bytes"] * scale / slots
    room = int(width / 7) - 1
    return tag(
        f"g.buffer.{_color(buffer)}",
        tag("title", f"{buffer['name']}: {buffer['bytes']:,} bytes from {buffer['offset']:,}"),
        (box("cell", x + slot * width, y, max(width, 2.0), _BAND - 4) for slot in range(slots)),
        (
            label("middle", x + (slot + 0.5) * width, y + _BAND / 2 - 2, buffer["name"], room)
            for slot in range(slots)
            if room >= min(len(buffer["name"]), 6)
        ),
    )


def _list_buffer(buffer: Facts) -> Element:
    slots = buffer.get("slots", 1)
    extent = (f"{slots} \N{MULTIPLICATION SIGN} " if slots > 1 else "") + size(buffer["bytes"] // slots)
    name = tag(f"i.swatch.{_color(buffer)}"), buffer["name"]
    return tag("tr", (tag("td", each) for each in (name, extent, f"{buffer['offset']:,}")))


def draw_shared_memory(grid: Facts, capacity: int) -> Element:
    buffers = sorted(grid["buffers"], key=lambda each: (each["offset"], -each["bytes"]))
    if not buffers:
        return tag("p.note", "The kernel uses no shared memory.")
    used = grid["launch"]["shared_bytes"]
    # A few bytes would not show beside all that there is.
    shown = capacity if used * 8 >= capacity else used
    bands, scale = _bands(buffers), _WIDTH / shown
    height = _BAND * len(bands)
    drawing = picture(
        "Shared memory",
        _WIDTH,
        height + 18,
        box("idle", 0, 0, _WIDTH, height - 4),
        (_draw_buffer(buffer, scale, at * _BAND) for at, band in enumerate(bands) for buffer in band),
        label("faint.small", 0, height + 8, "0"),
        label("faint.small.end", _WIDTH, height + 8, size(shown)),
    )
    small = [each for each in buffers if each["bytes"] < _FEW_BYTES]
    if len(small) > 3:
        together = {"name": f"{len(small)} signals and numbers", "bytes": sum(each["bytes"] for each in small)}
        buffers = [each for each in buffers if each not in small] + [together | {"offset": small[0]["offset"]}]
    return tag(
        "div.card",
        drawing,
        tag("p.note", "Buffers one above another use the same bytes at different times.") if len(bands) > 1 else None,
        tag("table", tag("tr", (tag("th", each) for each in ("Buffer", "Size", "Offset"))), map(_list_buffer, buffers)),
    )


def _draw_cells(window: Facts, caption: str, show: Callable[[int], tuple[int, int]], key: str) -> Element:
    """`show` gives a number's hue and label. Cells with the same `key` and number light up together."""
    cells, (rows, columns) = window["cells"], window["cell"]
    width, height = 400 / len(cells[0]), min(272 / len(cells), 24.0 * rows)
    shapes = []
    for row, numbers in enumerate(cells):
        for column, number in enumerate(numbers):
            color, text = show(number)
            x, y = column * width, row * height
            name = label("middle.small", x + width / 2, y + height / 2, str(text)) if min(width, height) > 11 else None
            cell = box("cell", x, y, width, height, rx=2)
            shapes.append(tag(f"g.{hue(color)}", cell, name, data_holder=f"{key}{number}"))
    extent = "the whole tile" if window["whole"] else "the top left corner"
    return tag(
        "figure",
        picture(caption, width * len(cells[0]), height * len(cells), shapes),
        tag("figcaption", tag("b", caption), f" of each {rows}\N{MULTIPLICATION SIGN}{columns} elements, in {extent}"),
    )


def _draw_layout(tiles: list[Facts], source: Source) -> Element:
    first = tiles[0]
    if "banks" in first:
        place = f"shared memory, {size(first['bytes'])}, axis {first['contiguous_axis']} across"
        figures = [_draw_cells(first["banks"], "Group of four banks", lambda group: (group, group), "group")]
    else:
        lanes = first["lanes"]
        place = f"{count(first['registers'], 'register')} of each thread"
        if first["copies"] > 1:
            place += f", in {first['copies']} copies"
        figures = [
            _draw_cells(first["by_warp"], "Warp", lambda thread: (thread // lanes, thread // lanes), "warp"),
            _draw_cells(first["by_thread"], "Lane", lambda thread: divmod(thread, lanes), "thread"),
        ]
    origins = dict.fromkeys(first["origins"])
    lines = sorted({tuple(line) for tile in tiles for line in tile["lines"] if line})
    links = [link for line in lines if (link := source.link(line, str(line[1]))) is not None]
    others = ", ".join(tile["type"] for tile in tiles[1:])
    return tag(
        "div.card.layout.shared" if "banks" in first else "div.card.layout",
        tag("h4", ", ".join(origins) + ": " if origins else None, first["type"], tag("span.note", place)),
        tag("div.figures", figures),
        tag("p.note.lines", "Lines" if links else None, links, f"Also {others}." if others else None),
        tag("code.encoding", first["encoding"]),
    )


def draw_layouts(grid: Facts, source: Source) -> Iterator[Element]:
    by_encoding: dict[str, list[Facts]] = defaultdict(list)
    for tile in sorted(
        grid["layouts"], key=lambda each: ("banks" in each, -each["elements"], -each.get("registers", 0))
    ):
        by_encoding[tile["encoding"] + (tile["type"] if "banks" in tile else "")].append(tile)
    largest = max((tile["elements"] for tile in grid["layouts"]), default=0)
    major: list[Element] = []
    minor: list[Element] = []
    for tiles in by_encoding.values():
        (major if tiles[0]["elements"] * _MINOR > largest else minor).append(_draw_layout(tiles, source))
    yield tag("p.note", "Point at a cell to see the others of its holder." if major else "There are no tiles.")
    yield tag("div.layouts", major)
    if minor:
        yield tag(
            "details", tag("summary", count(len(minor), "layout") + " of smaller tiles"), tag("div.layouts", minor)
        )
