"""The names that a piece of code uses, read off its instructions."""

from __future__ import annotations

import dis
import functools
from dataclasses import dataclass, field
from types import CodeType

_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_HANDLERS = ("PUSH_EXC_INFO", "SETUP_FINALLY", "SETUP_WITH")


@dataclass
class Mentions:
    """Those of nested functions are included."""

    globals: set[str] = field(default_factory=set)
    #: The attributes that it may read. A string may name one.
    loaded: set[str] = field(default_factory=set)
    #: Those of them whose absence it would survive.
    probed: set[str] = field(default_factory=set)
    #: The attributes that it may set or delete.
    stored: set[str] = field(default_factory=set)
    #: The modules that it imports, with the dots of a relative name.
    imports: set[str] = field(default_factory=set)
    instructions: set[str] = field(default_factory=set)


@functools.lru_cache(maxsize=1024)
def mentions_of(code: CodeType) -> Mentions:
    found = Mentions()
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for at, each in enumerate(instructions):
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            found.globals.add(each.argval)
        elif each.opname in _LOADS:
            found.loaded.add(each.argval)
        elif each.opname in ("STORE_ATTR", "DELETE_ATTR"):
            found.stored.add(each.argval)
        elif each.opname == "IMPORT_NAME":
            found.imports.add("." * instructions[at - 2].argval + each.argval)
        # `is None` means the same on any value.
        if each.opname != "IS_OP" or instructions[at - 1].argval is not None:
            found.instructions.add(each.opname)

    strings = {each for each in code.co_consts if isinstance(each, str) and each.isidentifier()}
    found.loaded |= strings
    found.stored |= strings
    if not found.globals.isdisjoint(("getattr", "hasattr")):
        found.probed |= strings
    if not found.instructions.isdisjoint(_HANDLERS):
        found.probed |= found.loaded
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            for name, names in vars(mentions_of(constant)).items():
                vars(found)[name] |= names
    return found
