"""The types that a kernel is compiled for, which its annotations declare.

So `fw2v compile` knows them without running anything, and no input can lead to others: a read-only
array, or a whole number where a float is declared, is served by the same code.

An array is contiguous and has one dimension, unless `Matrix`, `Cube` or `Strided` of `fw2v.types`
says otherwise. An array of records names its dtype, as in `Annotated[Records, PAIR]`.
"""

import itertools
import typing
from collections.abc import Callable, Collection, Iterable, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any

import numba
import numpy as np
from numba import types

from fw2v.types import STRIDED

Signature = tuple[Any, ...]  # Numba's type of each argument
# The names of the parameters and fields that may be None, and in one use of a kernel are not.
Variant = Collection[str]

_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}


def _annotations(owner: Any) -> dict[str, Any]:
    """Return the annotation of each parameter of a function, or each field of a named tuple."""
    hints = typing.get_type_hints(owner, include_extras=True)
    return {name: hint for name, hint in hints.items() if name != "return"}


def _array_type(annotation: Any, notes: Iterable[Any]) -> Any:
    """Return the type of an array, from its alias and all that `Annotated` adds to that."""
    element = annotation
    while arguments := typing.get_args(element):  # NumPy's releases nest the dtype differently.
        element = arguments[-1]
    dimensions = 1
    layout = "C"
    for note in notes:
        if isinstance(note, np.dtype):
            element = note
        elif note == STRIDED:
            layout = "A"
        else:
            dimensions = note
    return types.Array(numba.from_dtype(np.dtype(element)), dimensions, layout)


def _type_of(name: str, annotation: Any, is_given: Callable[[str], bool]) -> Any:
    """Return Numba's type for the parameter or field `name`.

    :param is_given: Says by its name whether something that may be None is not.
    """
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin in (typing.Union, UnionType):
        (given,) = (member for member in arguments if member is not NoneType)
        return _type_of(name, given, is_given) if is_given(name) else types.none
    if origin is tuple:
        return types.Tuple([_type_of(name, member, is_given) for member in arguments])
    if origin is Annotated:
        return _array_type(arguments[0], notes=arguments[1:])
    if origin is not None:
        return _array_type(annotation, notes=())
    if annotation is bytes:
        return numba.typeof(b"")
    if issubclass(annotation, tuple):
        return types.BaseTuple.from_types(_types_of(annotation, is_given), annotation)
    return _SCALARS.get(annotation) or numba.from_dtype(np.dtype(annotation))


def _types_of(owner: Any, is_given: Callable[[str], bool]) -> Signature:
    return tuple(_type_of(name, hint, is_given) for name, hint in _annotations(owner).items())


def _all_variants(function: Any) -> Iterator[Variant]:
    """Yield every choice among the parameters and fields of `function` that may be None."""
    optional: set[str] = set()

    def note(name: str) -> bool:
        optional.add(name)
        return True

    _types_of(function, is_given=note)
    for count in range(len(optional) + 1):
        yield from itertools.combinations(sorted(optional), count)


def declared_signatures(function: Any, variants: Iterable[Variant] | None) -> list[Signature]:
    """Return the signature of `function` in each of its `variants`, or else in all that can be."""
    chosen = _all_variants(function) if variants is None else variants
    return list(dict.fromkeys(_types_of(function, variant.__contains__) for variant in chosen))


def _serves(declared: Any, given: Any) -> bool:
    """Return whether code for an array or a number of one type gives the same for another."""
    if isinstance(declared, types.Array) and isinstance(given, types.Array):
        has_layout = declared.layout in ("A", given.layout)
        return has_layout and (declared.dtype, declared.ndim) == (given.dtype, given.ndim)
    if isinstance(given, types.Integer | types.Boolean) and given != types.uint64:
        return declared == given or declared in _SCALARS.values()
    return bool(declared == given)


def mismatches(name: str, declared: Any, given: Any) -> Iterator[str]:
    """Yield a line for each part of the argument `name` that its `declared` type does not serve."""
    are_alike_tuples = (
        isinstance(declared, types.BaseTuple)
        and isinstance(given, types.BaseTuple)
        and getattr(declared, "instance_class", None) is getattr(given, "instance_class", None)
        and len(declared) == len(given)
    )
    if are_alike_tuples:
        fields = getattr(declared, "fields", range(len(declared)))
        for field, declared_member, given_member in zip(fields, declared, given, strict=True):
            yield from mismatches(f"{name}.{field}", declared_member, given_member)
    elif not _serves(declared, given):
        yield f"{name} is {given}, and is declared as {declared}"
