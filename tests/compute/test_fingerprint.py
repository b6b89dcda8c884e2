"""A kernel's fingerprint follows all that is compiled into it, and nothing else."""

import dis
import os
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numba
import pytest

from fw2v import compute
from fw2v.compute.fingerprint import fingerprint, global_references

LIBRARY = """
import enum
from typing import NamedTuple
import numpy as np
from fw2v.compute.addresses import prefetch as fetch
from fw2v.compute.elementwise import exp2 as curve
from fw2v.compute.jit import helper, kernel

HELP = "Some help."
width = 100
FACTOR = 2
NESTED = 3
TABLE = np.arange(2000)
TINY = np.float32(1)

class Pair(NamedTuple):
    left: int
    right: int = 4

class Inner(NamedTuple):
    width: int
    height: int

class Outer(NamedTuple):
    inner: Inner
    scale: float

class Side(enum.IntEnum):
    LEFT = 5

def adder(amount):
    return helper(lambda value: value + amount)

add = adder(6)
ARGUMENT = Outer(Inner(1, 2), 1.0)

@kernel
def reach_all(outer, offset=7):
    fetch(0, 0)
    def nested():
        return NESTED
    return defined_later(outer.inner.width) + nested() + Pair(1).right + Side.LEFT + add(offset)

@helper
def defined_later(value):
    return abs(curve(value)) * FACTOR + TABLE[value] + TINY + defined_later(value - 8)
"""
CALLER = """
from fw2v.compute.jit import kernel

@kernel
def answer(outer):
    return package.library.reach_all(outer)
"""


def fingerprint_with(library_source, caller_source=CALLER):
    """Return the fingerprint of a kernel that reaches the library through two modules' names."""
    package = ModuleType("package")
    package.library = ModuleType("library")
    exec(library_source, vars(package.library))
    caller = {"__name__": "caller", "package": package}
    exec(caller_source, caller)
    return fingerprint(caller["answer"], [numba.typeof(package.library.ARGUMENT)])


EDITS_THAT_COUNT = {
    "constant": ("FACTOR = 2", "FACTOR = 3"),
    "type of a constant": ("FACTOR = 2", "FACTOR = 2.0"),
    "type of a NumPy scalar": ("np.float32(1)", "np.float64(1)"),
    "constant of a nested function": ("NESTED = 3", "NESTED = 4"),
    "middle of an array": ("np.arange(2000)", "np.arange(2000); TABLE[1000] = 0"),
    "helper defined later": ("value - 8", "value + 8"),
    "literal": ("value - 8", "value - 9"),
    "default argument": ("offset=7", "offset=8"),
    "closure": ("adder(6)", "adder(7)"),
    "compiler option": ("@helper", "@kernel"),
    "shadowed built-in": ("width = 100", "abs = add = helper(lambda value: value)"),
    "record's default": ("right: int = 4", "right: int = 5"),
    "fields within an argument": ("width: int\n    height: int", "height: int\n    width: int"),
    "enumeration": ("LEFT = 5", "LEFT = 6"),
    "primitive under the same name": ("prefetch as", "prefetch_far as"),
    "elementwise function under the same name": ("exp2 as", "log as"),
}
EDITS_THAT_DO_NOT = {
    "unused constant": ("Some help.", "Other help."),
    "global named like an attribute": ("width = 100", "width = 101"),
    "comment": ("@kernel", "# This moves the lines below.\n@kernel"),
}


@pytest.mark.parametrize("edit", EDITS_THAT_COUNT)
def test_an_edit_to_what_a_kernel_reaches_changes_it(edit):
    old, new = EDITS_THAT_COUNT[edit]
    assert fingerprint_with(LIBRARY.replace(old, new)) != fingerprint_with(LIBRARY)


@pytest.mark.parametrize("edit", EDITS_THAT_DO_NOT)
def test_another_edit_keeps_it(edit):
    old, new = EDITS_THAT_DO_NOT[edit]
    assert old in LIBRARY
    assert fingerprint_with(LIBRARY.replace(old, new)) == fingerprint_with(LIBRARY)


def test_a_module_that_is_passed_around_is_refused():
    caller = CALLER.replace("return package.library", "alias = package.library; return alias")
    with pytest.raises(TypeError, match="passes the module library around"):
        fingerprint_with(LIBRARY, caller)


def test_references_are_read_past_the_first_256_names():
    references = [
        (f"module{number}", f"member{number}", f"method{number}") for number in range(200)
    ]
    calls = ", ".join(".".join(reference) + "(local.field)" for reference in references)
    code = eval(f"lambda local: [{calls}]").__code__
    assert "EXTENDED_ARG" in {instruction.opname for instruction in dis.get_instructions(code)}
    assert global_references(code) == references


PRINT_ALL_FINGERPRINTS = """
import importlib, pathlib, re, sys
import fw2v
from fw2v.compute.fingerprint import fingerprint

root = pathlib.Path(fw2v.__file__).parent
for path in sorted(root.rglob("*.py"), reverse=sys.argv[1] == "backwards"):
    for name in re.findall(r"@\\w*kernel.*\\s+def (\\w+)", path.read_text("utf-8")):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        print(module, name, fingerprint(getattr(importlib.import_module(module), name), []))
"""


def test_every_kernel_has_the_same_fingerprint_in_every_process():
    def all_fingerprints(import_order, hash_seed):
        command = [sys.executable, "-c", PRINT_ALL_FINGERPRINTS, import_order]
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        return sorted(subprocess.check_output(command, env=env, text=True).splitlines())

    fingerprints = all_fingerprints("forwards", hash_seed="1")
    assert any("train_logistic" in line for line in fingerprints)
    assert all_fingerprints("backwards", hash_seed="2") == fingerprints


def test_types_and_operators_depend_on_nothing_outside_their_folder():
    """Only the source of compute/ stands for them, so a constant from elsewhere could go stale."""
    registers = re.compile(r"\b(overload\w*|lower_\w+|register_\w+|infer\w*)\(")
    modules = [
        f"{compute.__name__}.{path.stem}"
        for path in Path(compute.__file__).parent.glob("*.py")
        if re.search(registers, path.read_text("utf-8"))
    ]
    program = f"import sys, fw2v; old = set(sys.modules); import {', '.join(modules)}; "
    program += "print(*set(sys.modules) - old)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    of_package = [name for name in imported if name.startswith("fw2v.")]
    assert "fw2v.compute.tiles" in of_package
    assert all(name.startswith(compute.__name__) for name in of_package)
