"""The IR after each pass, and the assembly."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .markup import Content, Facts, count, tag

#: Longer listings are shown without marks, since comparing takes quadratic time.
_MOST_COMPARED_LINES = 2000
_MNEMONIC = re.compile(r"^[ \t{]+(?:@!?%?\w+\s+)?([a-z]\w*(?:\.[\w:]+)*)[ ;\t]", re.MULTILINE)


def _mark_changes(before: str, after: str) -> Iterator[Content]:
    """Values are numbered afresh in each listing, so their names are no change."""
    old, new = (re.sub(r"[%#][\w#:]+", "%", each).split("\n") for each in (before, after))
    if not before or max(len(old), len(new)) > _MOST_COMPARED_LINES:
        yield after
        return
    lines = after.split("\n")
    matcher = difflib.SequenceMatcher(None, [each.strip() for each in old], [each.strip() for each in new])
    for change, _, _, start, stop in matcher.get_opcodes():
        text = "".join(line + "\n" for line in lines[start:stop])
        yield tag("ins", text) if text and change != "equal" else text


def draw_passes(passes: list[Facts]) -> Iterator[Element]:
    buttons: list[Element] = []
    panels: list[Element] = []
    before = ""
    for each in passes:
        if "ir" not in each:
            buttons.append(tag("button", each["name"], disabled="", title="It changed nothing"))
            continue
        name = f"pass-{len(panels)}"
        buttons.append(tag("button", each["name"], aria_controls=name, aria_pressed="false" if panels else "true"))
        heading = tag("h4", each["summary"] or each["name"], tag("span.note", count(each["ir"].count("\n"), "line")))
        listing = tag("pre", _mark_changes(before, each["ir"]))
        panels.append(tag("div", heading, listing, id=name, hidden="" if panels else None))
        before = each["ir"]
    yield tag("p.note", "The IR after each pass, with its new lines marked. A pass in grey changed nothing.")
    yield tag("div.card.passes", tag("div.steps", buttons), panels)


def draw_assembly(assembly: str) -> Element:
    mix = Counter(_MNEMONIC.findall(assembly))
    commonest = (tag("span.badge", tag("b", str(times)), f" {name}") for name, times in mix.most_common(12))
    return tag("div.card", tag("p.mix", commonest), tag("pre", assembly))
