"""Makes a failing case smaller, one edit at a time.

The edits know nothing of types. Most that break the kernel are caught by NumPy within milliseconds, and the rest by
the demand that the failure stay of the same kind.
"""

import ast
import itertools
import math
import re
import sys
import time
from dataclasses import replace

from fuzz.launch import Array
from fuzz.oracle import evaluate

MOST_LINES_EXECUTED = 20_000


def _with_body(case, tree):
    body = ast.unparse(tree)
    names = set(re.findall(r"\w+", body))
    return replace(case, body=body, arguments={name: each for name, each in case.arguments.items() if name in names})


def _smaller_blocks(block):
    for position, statement in reversed(list(enumerate(block))):
        branches = [statement.body, statement.orelse] if isinstance(statement, ast.If | ast.For | ast.While) else []
        for substitute in [[], *filter(None, branches)]:
            yield [*block[:position], *substitute, *block[position + 1 :]]


def _smaller_expressions(node):
    match node:
        case ast.BinOp(left=left, right=right):
            return [left, right]
        case ast.BoolOp(values=operands):
            return operands
        case ast.UnaryOp(operand=operand):
            return [operand]
        case ast.Call(func=ast.Attribute(value=ast.Name(id="tw"), attr="tiles"), args=[_, stop, size]):
            return [ast.Call(node.func, [stop, size], [])]
        case ast.Call(func=ast.Attribute(value=ast.Name(id="tw"), attr="load"), args=[array, index]):
            return [ast.Subscript(array, index)]
        case ast.Call(func=ast.Attribute(value=ast.Name(id="tw"), attr="grid" | "tiles")):
            return []
        case ast.Call(func=ast.Attribute(value=ast.Name(id="tw")) | ast.Name(id="min"), args=operands):
            return operands
        case ast.Call(func=ast.Attribute(value=receiver)) | ast.Attribute(value=receiver, attr="T"):
            return [receiver]
    return []


def _substitutes(value):
    if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
        return _smaller_blocks(value)
    if isinstance(value, list):
        return (
            [*value[:position], smaller, *value[position + 1 :]]
            for position, item in enumerate(value)
            for smaller in _smaller_expressions(item)
        )
    return _smaller_expressions(value)


def _smaller_kernels(case):
    tree = ast.parse(case.body)
    for node in list(ast.walk(tree.body[0])):
        for name, value in list(ast.iter_fields(node)):
            for substitute in _substitutes(value):
                setattr(node, name, substitute)
                yield _with_body(case, tree)
            setattr(node, name, value)


def _plainer_values(value):
    if isinstance(value, Array):
        strides = tuple(math.prod(value.shape[axis + 1 :]) for axis in range(len(value.shape)))
        return [replace(value, strides=strides, margin=0)]
    return [value // 2] if isinstance(value, int) and value > 1 else []


def _candidates(case):
    yield from _smaller_kernels(case)
    for name in case.options:
        yield replace(case, options={other: value for other, value in case.options.items() if other != name})
    for name, value in case.arguments.items():
        for plainer in _plainer_values(value):
            if plainer != value:
                yield replace(case, arguments=case.arguments | {name: plainer})


def _is_fair(case):
    """An edit may also make a `while` endless, so the kernel's lines are counted."""
    if case.rounding:
        return True
    lines = itertools.count()

    def trace(frame, *_):
        if next(lines) > MOST_LINES_EXECUTED:
            raise TimeoutError
        return trace

    previous = sys.gettrace()
    sys.settrace(lambda frame, *_: trace if frame.f_code.co_name == "kernel" else None)
    try:
        evaluate(case)
    except Exception:
        return False
    finally:
        sys.settrace(previous)
    return True


def shrink(case, still_fails, seconds=math.inf):
    deadline = time.monotonic() + seconds
    skipped, has_shrunk = 0, False
    while time.monotonic() < deadline:
        # After a success, go on from the same place: the edits before it are likely to fail again.
        candidate = next(itertools.islice(_candidates(case), skipped, None), None)
        if candidate is None:
            if not has_shrunk:
                break
            skipped, has_shrunk = 0, False
        elif _is_fair(candidate) and still_fails(candidate):
            case, has_shrunk = candidate, True
        else:
            skipped += 1
    return case
