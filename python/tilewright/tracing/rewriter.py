"""Rewrites a function's control flow into calls, so that run-time values can steer it.

    def relu(x):                def relu(x):
        if x < 0:                   def body():
            return 0                    def then():
        return x                            statements.return_(0)
                                        statements.if_(x < 0, then)
                                        def rest():
                                            statements.return_(x)
                                        statements.unless_exited(rest)
                                    return statements.function(body, ("x",))

Every nested function declares all the variables `nonlocal`, so they live in cells that the tracer
can read and write. The names that are introduced cannot be spelled in Python, and clash with none.
Functions and lambdas defined inside are left alone: they are rewritten when they are called.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType
from typing import Any

from ..errors import CompileError
from .locations import BODY, Position
from .source import Definition

#: The free variable through which rewritten code reaches the `statements` module.
STATEMENTS = "<statements>"

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_SEQUENCE_COMPARISONS = {ast.Eq: "equal", ast.NotEq: "unequal", ast.In: "in_", ast.NotIn: "not_in"}
_REFUSED = {
    "Try": "`try`",
    "TryStar": "`try`",
    "Yield": "`yield`",
    "YieldFrom": "`yield`",
    "Global": "`global`",
}


class RefusedSyntaxError(CompileError):
    def __init__(self, message: str, position: Position) -> None:
        super().__init__(message)
        self.position = position


def _walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node that belongs to the same function, bar the targets of comprehensions."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from _walk_scope([node.iter, *node.ifs])
        elif not isinstance(node, _SCOPES):
            yield from _walk_scope(ast.iter_child_nodes(node))


def _bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in _walk_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif name := getattr(node, "name", None) or getattr(node, "rest", None):
            yield name  # Of a definition, or of a capture in `match`.


def _contains(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in _walk_scope([node]))


def _never_ends(node: ast.stmt) -> bool:
    endless = isinstance(node, ast.While) and getattr(node.test, "value", None) is True
    return endless and not _contains(node, ast.Break)


def _copy(tree: Any) -> Any:
    """`copy.deepcopy` takes five times as long."""
    if isinstance(tree, list):
        return [_copy(each) for each in tree]
    if not isinstance(tree, ast.AST):
        return tree
    return type(tree)(**{name: _copy(value) for name, value in vars(tree).items()})


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _parameters(names: Iterable[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def _define(name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.stmt:
    definition: Any = ast.parse("def f(): pass").body[0]
    definition.name, definition.args, definition.body = name, parameters, body
    return ast.copy_location(definition, body[-1])  # type: ignore[no-any-return]


def _call(name: str, at: ast.AST, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(_load(STATEMENTS), name, ast.Load())
    call = ast.copy_location(ast.Call(function, list(arguments), []), at)
    # Python reports a method call that spans lines at the last one.
    if call.end_lineno != call.lineno:
        call.end_lineno, call.end_col_offset = call.lineno, call.col_offset + 1
    return call


def _run(name: str, at: ast.AST, *arguments: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(_call(name, at, *arguments)), at)


def _compare(at: ast.AST, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
    """Python's own comparisons of sequences would branch on their elements."""
    if name := _SEQUENCE_COMPARISONS.get(type(operator)):
        return _call(name, at, left, right)
    return ast.copy_location(ast.Compare(left, [operator], [right]), at)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, variables: list[str]) -> None:
        self.file = file
        self.variables = variables

    def refuse(self, what: str, node: Any) -> RefusedSyntaxError:
        position = Position(self.file, node.lineno, node.col_offset)
        return RefusedSyntaxError(f"{what} cannot be used in a kernel", position)

    def visit(self, node: ast.AST) -> Any:
        if what := _REFUSED.get(type(node).__name__):
            raise self.refuse(what, node)
        return node if isinstance(node, _SCOPES) else super().visit(node)

    def block(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        rewritten: list[ast.stmt] = []
        for index, statement in enumerate(statements):
            may_exit = _contains(statement, ast.Break, ast.Continue, ast.Return)
            result = self.visit(statement)
            rewritten += result if isinstance(result, list) else [result]
            if may_exit and (rest := statements[index + 1 :]):
                rewritten.append(self.nest("<rest>", rest, statement))
                return [*rewritten, _run("unless_exited", rest[0], _load("<rest>"))]
        return rewritten

    def nest(self, name: str, body: Sequence[ast.stmt], at: ast.AST, *parameters: str) -> ast.stmt:
        declaration = ast.Nonlocal(self.variables) if self.variables else ast.Pass()
        statements = [ast.copy_location(declaration, at), *self.block(body)]
        return _define(name, _parameters(parameters), statements)

    def defer(self, node: ast.expr) -> ast.expr:
        if _contains(node, ast.NamedExpr):
            raise self.refuse("`:=` in an operand that may be skipped", node)
        return ast.copy_location(ast.Lambda(_parameters([]), node), node)

    def condition(self, node: ast.expr) -> ast.expr:
        """Where only truth matters, the operands of `and` and `or` may differ in type."""
        if isinstance(node, ast.BoolOp):
            return self.short_circuit(node, [self.condition(each) for each in node.values])
        return _call("truth", node, self.visit(node))

    def short_circuit(self, node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        result = operands.pop()
        for operand in reversed(operands):
            result = _call(name, node, operand, self.defer(result))
        return result

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        return [
            self.nest("<then>", node.body, node),
            self.nest("<else>", node.orelse, node),
            _run("if_", node.test, self.condition(node.test), _load("<then>"), _load("<else>")),
        ]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        bind = ast.copy_location(ast.Assign([node.target], _load("<item>")), node.target)
        step = self.nest("<step>", [bind, *node.body], node, "<item>")
        return [step, *self.loop("for_", node, node.iter, self.visit(node.iter))]

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        test: Any = self.nest("<test>", [], node)
        test.body.append(ast.copy_location(ast.Return(self.condition(node.test)), node.test))
        step = self.nest("<step>", node.body, node)
        return [test, step, *self.loop("while_", node, node.test, _load("<test>"))]

    def loop(self, name: str, node: ast.For | ast.While, at: ast.expr, control: ast.expr) -> list[ast.stmt]:
        if not node.orelse:
            return [_run(name, at, control, _load("<step>"))]
        otherwise = self.nest("<else>", node.orelse, node)
        return [otherwise, _run(name, at, control, _load("<step>"), _load("<else>"))]

    def visit_With(self, node: ast.With) -> ast.AST:
        node.items, node.body = [self.visit(item) for item in node.items], self.block(node.body)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = self.block(node.body)
        return node

    def visit_Break(self, node: ast.Break) -> ast.stmt:
        return _run("break_", node)

    def visit_Continue(self, node: ast.Continue) -> ast.stmt:
        return _run("continue_", node)

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        return _run("return_", node, self.visit(node.value or ast.Constant(None)))

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        message = self.visit(node.msg or ast.Constant(ast.unparse(node.test)))
        message = self.defer(ast.copy_location(message, node))
        if isinstance(node.test, ast.Constant) and not node.test.value:
            return _run("unreachable", node, message)
        return _run("assert_", node, self.condition(node.test), message)

    def visit_Raise(self, node: ast.Raise) -> list[Any]:
        return [_run("before_raise", node), self.generic_visit(node)]

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return _call("interpolate", node, *map(self.visit, node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        conversion = ast.Constant(chr(node.conversion) if node.conversion > 0 else "")
        specification = self.visit(node.format_spec or ast.Constant(""))
        return ast.copy_location(ast.Tuple([self.visit(node.value), conversion, specification], ast.Load()), node)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        """A nonlocal variable cannot be annotated."""
        plain = ast.Assign([node.target], self.visit(node.value)) if node.value else ast.Pass()
        return ast.copy_location(plain, node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        arms = [self.defer(self.visit(arm)) for arm in (node.body, node.orelse)]
        return _call("choose", node, self.condition(node.test), *arms)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self.short_circuit(node, [self.visit(each) for each in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _call("not_", node, self.condition(node.operand))
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) == 1:
            return _compare(node, node.left, node.ops[0], node.comparators[0])
        links = []
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            comparison = _compare(node, _load("left"), operator, _load("right"))
            links += [ast.Lambda(_parameters(["left", "right"]), comparison), self.defer(operand)]
        return _call("compare_chain", node, node.left, *links)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.func = _call("callee", node.func, node.func)
        return node


def _only_function(code: CodeType) -> CodeType:
    return next(each for each in code.co_consts if isinstance(each, CodeType))


def rewrite(definition: Definition, original: CodeType) -> CodeType:
    """The code for `definition`, whose free variables are `original`'s and `STATEMENTS`."""
    node = _copy(definition)
    if isinstance(node, ast.Lambda):
        body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
    else:
        body = node.body
        if not isinstance(body[-1], ast.Return) and not _never_ends(body[-1]):
            body.append(ast.copy_location(ast.Return(None), body[-1]))

    # Defaults are taken from the function object, already evaluated.
    parameters = node.args
    parameters.defaults, parameters.kw_defaults = [], [None] * len(parameters.kwonlyargs)
    for each in ast.walk(parameters):
        if isinstance(each, ast.arg):
            each.annotation = None

    variables = sorted(set(_bound_names([parameters, *body])))
    own = [name for name in variables if name not in original.co_freevars]
    statements: list[ast.stmt] = [
        ast.AnnAssign(ast.Name(name, ast.Store()), ast.Constant(None), None, 1) for name in own
    ]
    statements.append(_Rewriter(original.co_filename, variables).nest(BODY, body, node))
    names = ast.Tuple([ast.Constant(name) for name in own], ast.Load())
    result = _call("function", node, _load(BODY), names)
    statements.append(ast.copy_location(ast.Return(result), result))

    function = _define("<function>", parameters, statements)
    scope = _define("<scope>", _parameters([STATEMENTS, *original.co_freevars]), [function])
    module = ast.fix_missing_locations(ast.Module([scope], []))
    code = compile(module, original.co_filename, "exec", dont_inherit=True)
    code = _only_function(_only_function(code)).replace(co_name=original.co_name)
    if sys.version_info >= (3, 11):
        code = code.replace(co_qualname=original.co_qualname)
    return code
