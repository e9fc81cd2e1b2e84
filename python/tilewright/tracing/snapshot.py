"""Notices changes to the Python objects that a function can reach."""

from __future__ import annotations

import dis
import functools
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .locations import is_installed, is_library

_MISSING = object()


@functools.lru_cache(maxsize=1024)
def _mentioned_names(code: CodeType) -> tuple[set[str], set[str]]:
    """The globals that `code` reads, and the attributes that it may, by name or with `getattr`."""
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    globals_ = {each.argval for each in dis.get_instructions(code) if each.opname in loads}
    attributes = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_globals, inner_attributes = _mentioned_names(constant)
            globals_ |= inner_globals
            attributes |= inner_attributes
        elif isinstance(constant, str) and constant.isidentifier():
            attributes.add(constant)
    return globals_, attributes


@functools.lru_cache(maxsize=1024)
def _is_library_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return is_library(file) if file else name in sys.builtin_module_names


def _cell_contents(cell: CellType) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _dict_contents(mapping: dict[Any, Any]) -> list[object]:
    return [*mapping, *mapping.values()]


def _slot_contents(instance: Any) -> list[object]:
    return [getattr(instance, name, _MISSING) for name in instance.__slots__]


class Snapshot:
    """The present state of `roots`, and of the globals, cells, attributes and items behind them.

    Of a module or an instance, only the names that some reachable function mentions are watched,
    so an unrelated counter beside them changes nothing. Functions of installed packages are followed
    only in `traced_files`: mentioning a large library must not mean watching all of it.
    """

    def __init__(
        self, roots: Iterable[object], traced_files: Collection[str], ignored: Iterable[CellType] = ()
    ) -> None:
        self._traced_files = traced_files
        # The native dispatcher reads these three.
        self.bindings: list[tuple[Mapping[str, Any], str, object]] = []
        self.containers: list[tuple[Callable[[Any], list[object]], object, list[object]]] = []
        self.buffers: list[tuple[Any, bytes]] = []

        self._seen: dict[int, object] = {id(cell): cell for cell in ignored}
        self._pending = list(roots)
        #: By identity, the variable through which an object was reached.
        self._labels: dict[int, str] = {}
        self._names = {"__call__", "__init__"}
        self._namespaces: list[tuple[Mapping[str, Any], set[str]]] = []
        while self._pending:
            while self._pending:
                self._visit(self._pending.pop())
            for namespace, watched in self._namespaces:
                self._watch_names(namespace, self._names - watched)
                watched |= self._names

    def _watch_names(self, namespace: Mapping[str, Any], names: Iterable[str]) -> None:
        for name in names:
            if name in namespace:
                self.bindings.append((namespace, name, namespace[name]))
                self._pending.append(namespace[name])
                self._labels.setdefault(id(namespace[name]), name)

    def _watch_contents(self, container: object, read: Callable[[Any], list[object]]) -> None:
        contents = read(container)
        self.containers.append((read, container, contents))
        self._pending += contents
        if label := self._labels.get(id(container)):
            for each in contents:
                self._labels.setdefault(id(each), label)

    def _visit(self, value: Any) -> None:
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, CellType):
            self._watch_contents(value, _cell_contents)
        elif isinstance(value, dict):
            self._watch_contents(value, _dict_contents)
        elif isinstance(value, list | set):
            self._watch_contents(value, list)
        elif isinstance(value, tuple):
            self._pending += value
        elif isinstance(value, MethodType | staticmethod | classmethod):
            self._pending += [value.__func__, getattr(value, "__self__", None)]
        elif isinstance(value, property):
            self._pending.append(value.fget)
        elif isinstance(value, functools.partial):
            self._pending += [value.func, value.args, value.keywords]
        elif isinstance(value, ModuleType):
            if not _is_library_module(value.__name__):
                self._namespaces.append((vars(value), set()))
        elif isinstance(value, type):
            if not _is_library_module(value.__module__):
                self._namespaces.append((vars(value), set()))
                self._pending += value.__bases__
        else:
            self._visit_instance(value)

    def _visit_function(self, function: FunctionType) -> None:
        file = function.__code__.co_filename
        if is_library(file) or (is_installed(file) and file not in self._traced_files):
            return
        globals_, attributes = _mentioned_names(function.__code__)
        self._names |= attributes
        self._watch_names(function.__globals__, globals_)
        self._pending += function.__closure__ or ()
        self._labels.update(zip(map(id, function.__closure__ or ()), function.__code__.co_freevars, strict=True))
        self._pending += [*(function.__defaults__ or ()), function.__kwdefaults__]

    def _visit_instance(self, instance: Any) -> None:
        kind = type(instance)
        if kind.__module__.startswith("tilewright."):
            self._pending.append(getattr(instance, "__wrapped__", None))
        elif kind.__module__ == "numpy" and kind.__name__ == "ndarray":
            self.buffers.append((instance, instance.tobytes()))
        elif hasattr(instance, "__dict__"):
            self._namespaces.append((vars(instance), set()))
            self._pending.append(kind)
        elif hasattr(kind, "__slots__"):
            self._watch_contents(instance, _slot_contents)
            self._pending.append(kind)

    def changed(self) -> object | None:
        """A name that was rebound or a container that was modified, if there is one."""
        for namespace, name, value in self.bindings:
            if namespace.get(name, _MISSING) is not value:
                return name
        for read, container, before in self.containers:
            now = read(container)
            if len(now) != len(before) or any(map(operator.is_not, now, before)):
                return container
        for array, contents in self.buffers:
            if array.tobytes() != contents:
                return array  # type: ignore[no-any-return]
        return None

    def name_changed(self) -> str | None:
        """What `changed` finds, in words."""
        changed = self.changed()
        if changed is None:
            return None
        name = changed if isinstance(changed, str) else self._labels.get(id(changed))
        return f"`{name}`" if name else f"a {type(changed).__name__} that the kernel reads"
