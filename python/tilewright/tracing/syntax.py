"""Reading and building pieces of Python's syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any

#: The free variable through which rewritten code reaches the `statements` module.
STATEMENTS = "<statements>"

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node that belongs to the same function, bar the targets of comprehensions, in no particular order."""
    pending = list(nodes)
    for node in pending:
        yield node
        if isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, SCOPES):
            pending += ast.iter_child_nodes(node)


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in walk_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif name := getattr(node, "name", None):
            yield name  # Of a definition.


def contains(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in walk_scope([node]))


def copied(tree: Any) -> Any:
    """`copy.deepcopy` takes five times as long."""
    if isinstance(tree, list):
        return [copied(each) for each in tree]
    if not isinstance(tree, ast.AST):
        return tree
    return type(tree)(**{name: copied(value) for name, value in vars(tree).items()})


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def parameters(names: Iterable[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def define(name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.stmt:
    definition: Any = ast.parse("def f(): pass").body[0]
    definition.name, definition.args, definition.body = name, parameters, body
    return ast.copy_location(definition, body[-1])  # type: ignore[no-any-return]


def call(name: str, at: ast.AST, *arguments: ast.expr) -> ast.expr:
    """Of a function in `statements`."""
    function = ast.Attribute(load(STATEMENTS), name, ast.Load())
    node = ast.copy_location(ast.Call(function, list(arguments), []), at)
    # Python reports a method call that spans lines at the last one.
    if node.end_lineno != node.lineno:
        node.end_lineno, node.end_col_offset = node.lineno, node.col_offset + 1
    return node


def run(name: str, at: ast.AST, *arguments: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(call(name, at, *arguments)), at)
