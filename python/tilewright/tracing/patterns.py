"""The patterns of `match`. A subject's structure is known at compile time, but its values need not be."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..language.tile import Tile
from . import introspection, operators
from .branches import branch
from .snapshot import ABSENT

#: A class pattern of one of these gives its one part the whole subject.
_MATCH_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)


class Outcome:
    def __init__(self, holds: bool | Tile) -> None:
        self.holds = holds
        self.captures: dict[str, Any] = {}


Matcher = Callable[[Any], Outcome]


def _all(matchers: Iterable[Matcher], subjects: Iterable[Any]) -> Outcome:
    total = Outcome(True)
    for matcher, subject in zip(matchers, subjects, strict=True):
        outcome = matcher(subject)
        if outcome.holds is False:
            return outcome
        total.holds &= outcome.holds
        total.captures |= outcome.captures
    return total


def anything() -> Matcher:
    return lambda _: Outcome(True)


def value(expected: Any) -> Matcher:
    return lambda subject: Outcome(operators.truth(operators.equal(subject, expected)))


def singleton(expected: bool | None) -> Matcher:
    return lambda subject: Outcome(introspection.is_(subject, expected))


def capture(name: str, inner: Matcher) -> Matcher:
    def match(subject: Any) -> Outcome:
        outcome = inner(subject)
        outcome.captures[name] = subject
        return outcome

    return match


def sequence(star: int | None, *parts: Matcher) -> Matcher:
    """The part at `star` takes a list of what the others leave."""

    def match(subject: Any) -> Outcome:
        match subject:
            case [*items] if star is None and len(items) == len(parts):
                return _all(parts, items)
            case [*items] if star is not None and len(items) >= len(parts) - 1:
                end = star + len(items) - len(parts) + 1
                return _all(parts, [*items[:star], items[star:end], *items[end:]])
        return Outcome(False)

    return match


def mapping(keys: Sequence[Any], parts: Sequence[Matcher], rest: str | None) -> Matcher:
    def match(subject: Any) -> Outcome:
        match subject:
            case {**entries} if all(key in entries for key in keys):
                outcome = _all(parts, map(entries.pop, keys))
                outcome.captures |= {rest: entries} if rest else {}
                return outcome
        return Outcome(False)

    return match


def instance(kind: type, names: Sequence[str], *parts: Matcher) -> Matcher:
    """The last of `parts` are for the attributes in `names`, and the others go by position."""

    def match(subject: Any) -> Outcome:
        if not introspection.isinstance_(subject, kind):
            return Outcome(False)
        count = len(parts) - len(names)
        by_position = introspection.getattr_(kind, "__match_args__", [None] * issubclass(kind, _MATCH_THEMSELVES))
        if count > len(by_position):
            raise TypeError(f"{kind.__name__}() accepts {len(by_position)} positional sub-patterns ({count} given)")
        wanted = [*by_position[:count], *names]
        values = [introspection.getattr_(subject, name, ABSENT) if name else subject for name in wanted]
        return Outcome(False) if any(each is ABSENT for each in values) else _all(parts, values)

    return match


def either(*alternatives: Matcher) -> Matcher:
    def match(subject: Any) -> Outcome:
        def first_of(first: Outcome, alternative: Matcher) -> Outcome:
            if first.holds is True or (second := alternative(subject)).holds is False:
                return first
            names = sorted(second.captures)
            ours, theirs = ([each.captures.get(name) for name in names] for each in (first, second))
            chosen = branch(first.holds, lambda: ours, lambda: theirs)
            outcome = Outcome(second.holds is True or first.holds | second.holds)
            outcome.captures = dict(zip(names, chosen, strict=True))
            return outcome

        return functools.reduce(first_of, alternatives, Outcome(False))

    return match
