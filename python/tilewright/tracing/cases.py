"""Turns `match` into `if` statements, which the rewriter knows. The patterns become calls into `patterns`.

match point:                subject = point
    case (0, y) if y:       outcome = sequence(None, value(0), capture("y", anything))(subject)
        first               holds = outcome.holds
    case _:                 if holds:
        second                  y = outcome.captures["y"]
                                holds = True if y else False
                            if holds:
                                y = outcome.captures["y"]
                                first
                            else:
                                second
"""

from __future__ import annotations

import ast
from typing import Any

from .syntax import SCOPES, STATEMENTS, load


def _make(name: str, *arguments: ast.expr) -> ast.expr:
    patterns = ast.Attribute(load(STATEMENTS), "patterns", ast.Load())
    return ast.Call(ast.Attribute(patterns, name, ast.Load()), list(arguments), [])


def _matcher(node: ast.pattern | None) -> ast.expr:
    def listed(items: Any) -> ast.expr:
        return ast.List(list(items), ast.Load())

    match node:
        case ast.MatchValue(value):
            return _make("value", value)
        case ast.MatchSingleton(singleton):
            return _make("singleton", ast.Constant(singleton))
        case ast.MatchSequence(parts):
            star = next((at for at, each in enumerate(parts) if isinstance(each, ast.MatchStar)), None)
            return _make("sequence", ast.Constant(star), *map(_matcher, parts))
        case ast.MatchMapping(keys, parts, rest):
            return _make("mapping", listed(keys), listed(map(_matcher, parts)), ast.Constant(rest))
        case ast.MatchClass(kind, positional, names, named):
            return _make("instance", kind, listed(map(ast.Constant, names)), *map(_matcher, [*positional, *named]))
        case ast.MatchOr(alternatives):
            return _make("either", *map(_matcher, alternatives))
        case ast.MatchAs(inner, name) if name:
            return _make("capture", ast.Constant(name), _matcher(inner))
        case ast.MatchStar(name) if name:
            return _make("capture", ast.Constant(name), _matcher(None))
    return _make("anything")


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _case(case: ast.match_case, subject: str, otherwise: list[ast.stmt]) -> list[ast.stmt]:
    pattern = case.pattern
    if isinstance(pattern, ast.MatchAs) and not (pattern.pattern or pattern.name or case.guard):
        return case.body
    outcome, holds = (f"<{name} {pattern.lineno}>" for name in ("outcome", "holds"))
    captured = {getattr(each, "name", None) or getattr(each, "rest", None) for each in ast.walk(pattern)}

    def binding(name: str) -> ast.stmt:
        captures = ast.Attribute(load(outcome), "captures", ast.Load())
        return _assign(name, ast.Subscript(captures, ast.Constant(name), ast.Load()))

    def bindings() -> list[ast.stmt]:
        return [binding(name) for name in sorted(filter(None, captured))]

    statements = [
        _assign(outcome, ast.Call(_matcher(pattern), [load(subject)], [])),
        _assign(holds, ast.Attribute(load(outcome), "holds", ast.Load())),
    ]
    if case.guard:
        guard = ast.copy_location(ast.IfExp(case.guard, ast.Constant(True), ast.Constant(False)), case.guard)
        statements.append(ast.If(load(holds), [*bindings(), _assign(holds, guard)], []))
    statements.append(ast.If(load(holds), [*bindings(), *case.body], otherwise))
    return [ast.fix_missing_locations(ast.copy_location(each, pattern)) for each in statements]


class _Lowering(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, (*SCOPES, ast.expr)) else super().visit(node)

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        self.generic_visit(node)
        subject = f"<subject {node.lineno}>"
        statements: list[ast.stmt] = []
        for case in reversed(node.cases):
            statements = _case(case, subject, statements)
        return [ast.fix_missing_locations(ast.copy_location(_assign(subject, node.subject), node.subject)), *statements]


def without_matches(body: list[ast.stmt]) -> list[ast.stmt]:
    lowered: ast.Module = _Lowering().visit(ast.Module(body, []))
    return lowered.body
