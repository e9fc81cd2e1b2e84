"""The objects that users call."""

from __future__ import annotations

import abc
import copy
import functools
import inspect
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Annotated, Any, TypeVar

from . import _compiler
from ._runtime import Call
from .arrays import Reader, choose_reader
from .programs import CompiledKernel, Program, program_of
from .tracing import source
from .tracing.entry import RunTime, trace_kernel
from .tracing.snapshot import Snapshot

#: Marks a parameter whose argument is a compile-time value.
Const = Annotated[Any, "compile-time"]

_MAX_VARIANTS = 1024
_READERS: dict[type, Reader] = {}

Self = TypeVar("Self", bound="Kernel")


class Kernel(abc.ABC):
    """Call it like a function. It runs where its arrays are, and returns nothing."""

    _options = ""
    _overridden = frozenset[str]()

    @abc.abstractmethod
    def _resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Program, Call, object]:
        """The program for these arguments, the call, and what keeps the call's memory alive."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        program, call, _owners = self._resolve(args, kwargs)
        program.run(call, self._options, self._overridden)

    def options(self: Self, **options: bool | int | str) -> Self:
        """The same kernel, with some of the compiler's decisions overridden."""
        other = copy.copy(self)
        other._overridden = self._overridden.union(options)
        for name, value in options.items():
            if not isinstance(value, bool | str) and not hasattr(value, "__index__"):
                raise TypeError(f"the option `{name}` cannot be {value!r}")
            plain = value if isinstance(value, bool | str) else operator.index(value)
            other._options = _compiler.with_option(other._options, name, plain)
        return other

    def trace(self, /, *args: Any, **kwargs: Any) -> str:
        """The `tile` dialect text for these example arguments, without compiling it."""
        return self._resolve(args, kwargs)[0].ir

    def compile(self, /, *args: Any, target: str | None = None, **kwargs: Any) -> CompiledKernel:
        """Compiles for these example arguments, through the cache. It needs no GPU."""
        options = self._options if target is None else _compiler.with_option(self._options, "target", target)
        return self._resolve(args, kwargs)[0].compile(options)


def _refuse_read_only(call: Call, written: Sequence[int], names: Sequence[str]) -> None:
    index = call.find_read_only(written)
    if index is not None:
        raise ValueError(f"argument `{names[index]}` is read-only, but the kernel writes to it")


def _describe(name: str, value: Any, descriptions: list[object]) -> object:
    """Appends the run-time parts of an argument, and returns how they are nested."""
    reader = _READERS.get(type(value))
    if reader is None:
        if value is None:
            return None
        if isinstance(value, tuple | list):
            return type(value), *(_describe(name, each, descriptions) for each in value)
        reader = _READERS[type(value)] = choose_reader(type(value))
    try:
        descriptions.append(reader(value))
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"argument `{name}`: {error}") from None
    return True


def _mark_run_time(name: str, value: Any, names: list[str]) -> Any:
    """The argument with a marker for each part that `_describe` appends."""
    if value is None:
        return None
    if isinstance(value, tuple | list):
        parts = [_mark_run_time(f"{name}[{at}]", each, names) for at, each in enumerate(value)]
        return getattr(value, "_make", type(value))(parts)
    names.append(name)
    return RunTime(len(names) - 1)


def _key_of_constant(value: Any) -> object:
    """Tells apart whatever a kernel could: 1, 1.0 and True; 0.0 and -0.0."""
    kind = type(value)
    if kind is int:
        return value
    if isinstance(value, float):
        return kind, value.hex()
    if isinstance(value, tuple | list):
        return kind, *map(_key_of_constant, value)
    if isinstance(value, dict):
        return kind, *map(_key_of_constant, value.items())
    if kind is FunctionType and not (value.__closure__ or value.__defaults__ or value.__kwdefaults__):
        # A lambda written in the call is a new object each time.
        return value.__code__, value.__code__.co_filename, id(value.__globals__)
    # A variant keeps its constants alive, so no other object can take this identity.
    return (kind, value) if isinstance(value, Hashable) else (kind, id(value))


def _is_const(annotation: object) -> bool:
    return annotation is Const or (isinstance(annotation, str) and annotation.strip("'\"").split(".")[-1] == "Const")


def _make_binder(name: str, signature: inspect.Signature) -> Callable[..., tuple[Any, ...]]:
    """A function that returns its arguments, in order: many times faster than `Signature.bind`."""
    parameters = signature.parameters.values()
    bare = inspect.Signature([each.replace(default=each.empty, annotation=each.empty) for each in parameters])
    binder = eval(f"lambda {str(bare)[1:-1]}: ({''.join(each.name + ', ' for each in parameters)})", {})
    optional = [each for each in parameters if each.default is not each.empty]
    binder.__defaults__ = tuple(each.default for each in optional if each.kind != each.KEYWORD_ONLY)
    binder.__kwdefaults__ = {each.name: each.default for each in optional if each.kind == each.KEYWORD_ONLY}
    binder.__qualname__ = name
    return binder  # type: ignore[no-any-return]


@dataclass
class _Variant:
    """What tracing gave for one set of constants and facts."""

    names: list[str]
    written: list[int]
    inputs: Snapshot
    #: By whether the written arrays overlap no argument.
    programs: dict[bool, Program]


class TracedKernel(Kernel):
    def __init__(self, function: Callable[..., None]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"@tw.kernel takes a Python function, not {function!r}")
        functools.update_wrapper(self, function)
        self._function = function
        self._signature = inspect.signature(function)
        self._parameters = [
            (at, each.name, _is_const(each.annotation) or each.kind == each.VAR_KEYWORD)
            for at, each in enumerate(self._signature.parameters.values())
        ]
        self._bind = _make_binder(function.__qualname__, self._signature)
        # The file may be edited before the first call.
        self._source = source.text_of_file(function)
        self._variants: dict[object, _Variant] = {}

    def __repr__(self) -> str:
        return f"<kernel {self._function.__qualname__}>"

    def _resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Program, Call, object]:
        values = self._bind(*args, **kwargs)
        descriptions: list[object] = []
        parts = [
            _key_of_constant(values[at]) if is_const else _describe(name, values[at], descriptions)
            for at, name, is_const in self._parameters
        ]
        call = Call(descriptions)
        key = (call.key(), *parts)

        variant = self._variants.get(key)
        if variant is None or variant.inputs.changed() is not None:
            variant = self._trace(key, values, call, {})
        disjoint = call.is_disjoint(variant.written)
        if disjoint not in variant.programs:
            variant = self._trace(key, values, call, variant.programs)
        _refuse_read_only(call, variant.written, variant.names)
        return variant.programs[disjoint], call, descriptions

    def _trace(self, key: object, values: tuple[Any, ...], call: Call, programs: dict[bool, Program]) -> _Variant:
        names: list[str] = []
        marked = {
            name: values[at] if is_const else _mark_run_time(name, values[at], names)
            for at, name, is_const in self._parameters
        }
        arguments = inspect.BoundArguments(self._signature, marked)
        traced = trace_kernel(self._function, self._source, arguments, names, call)
        programs = {**programs, call.is_disjoint(traced.written): program_of(traced.ir)}
        variant = _Variant(names, traced.written, traced.inputs, programs)
        if len(self._variants) >= _MAX_VARIANTS:
            self._variants.clear()
        self._variants[key] = variant
        return variant


class IRKernel(Kernel):
    def __init__(self, ir: str) -> None:
        self._program = program_of(ir)
        parameters = self._program.interpreter.parameters()
        self._names = [each.name for each in parameters]
        self._written = [at for at, each in enumerate(parameters) if each.written]

    def _resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Program, Call, object]:
        if kwargs:
            raise TypeError("a kernel made from IR takes its arguments by position")
        descriptions: list[object] = []
        for at, value in enumerate(args):
            _describe(self._names[at] if at < len(self._names) else str(at), value, descriptions)
        call = Call(descriptions)
        _refuse_read_only(call, self._written, self._names)
        return self._program, call, descriptions


def kernel(function: Callable[..., None]) -> Kernel:
    """Makes a kernel of a Python function. Each variant is compiled at its first call."""
    return TracedKernel(function)


def from_ir(text: str) -> Kernel:
    """Makes a kernel of `tile` dialect text. Its arguments must have the facts that their types state."""
    return IRKernel(text)
