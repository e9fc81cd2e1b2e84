"""Finds the syntax tree of a function."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
from types import CodeType, FunctionType

Definition = ast.FunctionDef | ast.Lambda


def text_of_file(function: FunctionType) -> str:
    """The text of the file or notebook cell that defines `function`; empty if none is kept."""
    file = function.__code__.co_filename
    linecache.checkcache(file)
    return "".join(linecache.getlines(file, function.__globals__))


@functools.lru_cache(maxsize=64)
def _definitions(text: str) -> list[Definition]:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return []
    return [node for node in ast.walk(tree) if isinstance(node, Definition)]


def _could_define(node: Definition, code: CodeType) -> bool:
    name, line = "<lambda>", node.lineno
    if isinstance(node, ast.FunctionDef):
        name, line = node.name, min([line, *(each.lineno for each in node.decorator_list)])
    named = [each.arg for each in node.args.posonlyargs + node.args.args + node.args.kwonlyargs]
    expected = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    return (name, line, named) == (code.co_name, code.co_firstlineno, expected)


def _encloses(node: Definition, code: CodeType) -> bool:
    """Whether a lambda's body spans every instruction of `code`."""
    if sys.version_info >= (3, 11) and isinstance(node, ast.Lambda):
        body = node.body
        first = (body.lineno, body.col_offset)
        last = (body.end_lineno or 0, body.end_col_offset or 0)
        return all(
            first <= (line, start or 0) and (end_line, end) <= last
            for line, end_line, start, end in code.co_positions()
            if line and end_line and end
        )
    return False


def find_definition(code: CodeType, text: str) -> Definition | None:
    candidates = [node for node in _definitions(text) if _could_define(node, code)]
    if len(candidates) > 1:
        # Lambdas share a line. Of nested ones the innermost, which comes last, is meant.
        candidates = [node for node in candidates if _encloses(node, code)][-1:]
    return candidates[0] if candidates else None
