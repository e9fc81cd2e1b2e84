"""The roles of a block, and the rings between them. Those that put are on the left, and those that get on the right."""

from __future__ import annotations

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .markup import Facts, box, count, hue, label, picture, tag

_WIDTH, _ROW = 960.0, 112
_ROLE_WIDTH, _ROLE_HEIGHT = 224.0, 96
_RING_X, _RADIUS = 400.0, 32
#: A ring's caption starts there, and its arrow bends after it.
_CAPTION_X, _BEND_X = _RING_X + _RADIUS + 18, 660


def _draw_role(role: Facts, x: float, middle: float) -> Element:
    top, warps = middle - _ROLE_HEIGHT / 2, role["warps"]
    pitch = min(22.0, (_ROLE_WIDTH - 28) / warps)
    duty = "one thread works" if role["solo"] else "all threads work"
    if role["traded_registers"]:
        duty += f", {role['traded_registers']} registers"
    return tag(
        "g.role",
        box("frame", x, top, _ROLE_WIDTH, _ROLE_HEIGHT, rx=10),
        label("strong", x + 14, top + 22, role["name"], 16),
        label("faint.end", x + _ROLE_WIDTH - 14, top + 22, count(warps, "warp")),
        (
            box("idle" if role["solo"] and warp else "busy", x + 14 + warp * pitch, top + 39, pitch * 0.82, 18)
            for warp in range(warps)
        ),
        label("faint", x + 14, top + 76, duty),
    )


def _draw_ring(ring: Facts, number: int, middle: float) -> Iterator[Element]:
    depth, around = ring["depth"], 2 * math.pi * _RADIUS
    gap = min(4.0, around / depth / 3) if depth > 1 else 0
    yield tag(
        f"circle.ring.{hue(number)}",
        cx=_RING_X,
        cy=middle,
        r=_RADIUS,
        stroke_dasharray=f"{around / depth - gap} {gap}",
        transform=f"rotate(-90 {_RING_X} {middle})",
    )
    yield label("strong.middle", _RING_X, middle - 6, str(depth))
    yield label("faint.middle.small", _RING_X, middle + 9, "slot" if depth == 1 else "slots")
    parts = [f"{part['name']}: {part['type']}" for part in ring["payload"]]
    if len(parts) > 3:
        parts[2:] = [", ".join(parts[2:])]
    for row, part in enumerate(reversed(parts)):
        yield label("code", _CAPTION_X, middle - 13 - 16 * row, part, 30)


def _arrow(number: int, path: str, x: float, y: float) -> Element:
    return tag(f"g.{hue(number)}", tag("path.arrow", d=path), tag("path.head", d=f"M{x} {y} l-9 -5 v10 z"))


def draw_roles(grid: Facts) -> Element:
    roles, rings = grid["roles"], grid["rings"]
    getters = {each for ring in rings for each in ring["getters"]}
    left = sorted({each for ring in rings for each in ring["putters"]})
    right = [number for number in range(len(roles)) if number in getters or number not in left]
    height = _ROW * max(len(left), len(right), len(rings))
    right_x = _WIDTH - _ROLE_WIDTH - 1 if rings else 1

    def spread(index: int, total: int) -> float:
        return height * (index + 0.5) / total

    shapes = [_draw_role(roles[each], 1, spread(at, len(left))) for at, each in enumerate(left)]
    shapes += [_draw_role(roles[each], right_x, spread(at, len(right))) for at, each in enumerate(right)]
    for number, ring in enumerate(rings):
        y, port = spread(number, len(rings)), _ROLE_HEIGHT * 0.8 * ((number + 0.5) / len(rings) - 0.5)
        for each in ring["putters"]:
            start, end, bend = spread(left.index(each), len(left)) + port, _RING_X - _RADIUS - 11, _ROLE_WIDTH + 60
            shapes.append(
                _arrow(number, f"M{_ROLE_WIDTH + 1} {start} C{bend} {start} {bend} {y} {end - 8} {y}", end, y)
            )
        for each in ring["getters"]:
            end, bend = spread(right.index(each), len(right)) + port, (_BEND_X + right_x) / 2
            path = f"M{_RING_X + _RADIUS + 10} {y} H{_BEND_X} C{bend} {y} {bend} {end} {right_x - 9} {end}"
            shapes.append(_arrow(number, path, right_x - 1, end))
        shapes += _draw_ring(ring, number, y)

    if not rings:
        note = "No tile passes through a ring."
    elif all(ring["putters"] == ring["getters"] for ring in rings):
        note = "Both boxes are the same warps: they fill each ring themselves, and then read it."
    else:
        note = "A role puts tiles into a ring's empty slots, while another borrows the full ones."
    return tag("div.card", picture("Roles and rings", _WIDTH, height, shapes), tag("p.note", note))
