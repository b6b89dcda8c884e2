"""How arguments reach compiled code: from Python, and from other compiled code.

A training kernel takes about fifty arrays, within named tuples. With Numba's own ways, passing
them on takes more instructions than the kernel's work, and most of the time of compiling it.
"""

from typing import Any

from numba import types
from numba.core import cgutils, datamodel
from numba.core.pythonapi import NativeValue, PythonAPI


class InlinedArguments(tuple[Any, ...]):
    """The types of the arguments of a function that is always inlined, for `ArgumentModels`.

    Any other function takes each field apart, as LLVM then makes better use of the registers.
    """


class _Whole(datamodel.models.PrimitiveModel):
    """Passes a structure as one argument."""


class ArgumentModels:
    """Says how each type is passed to an inlined function. A named tuple is not taken apart."""

    def __init__(self, models: Any) -> None:
        self._models = models

    def lookup(self, numba_type: Any) -> Any:
        """Return the model by which a value of `numba_type` becomes LLVM's arguments."""
        model = self._models.lookup(numba_type)
        if isinstance(numba_type, types.BaseNamedTuple):
            return _Whole(self._models, numba_type, model.get_value_type())
        return model


class Unboxer(PythonAPI):
    """Reads Python's arrays and tuples with no branches, as their types have been checked."""

    def to_native_value(self, numba_type: Any, python_object: Any) -> Any:
        """Return LLVM's value of `python_object`, with a flag that is set if that failed."""
        if isinstance(numba_type, types.Array):
            return self._array(numba_type, python_object)
        if isinstance(numba_type, types.BaseTuple):
            return self._tuple(numba_type, python_object)
        return super().to_native_value(numba_type, python_object)

    def _array(self, numba_type: Any, python_object: Any) -> Any:
        structure = self.context.make_array(numba_type)(self.context, self.builder)._getpointer()
        status = self.numba_array_adaptor(
            python_object, self.builder.bitcast(structure, self.voidptr)
        )
        array = self.builder.load(structure)
        model = self.context.data_model_manager[numba_type]
        for unused_field in ("meminfo", "parent"):  # A constant is cheaper to pass on.
            position = model.get_field_position(unused_field)
            array = self.builder.insert_value(array, array.type.elements[position](None), position)
        return NativeValue(array, is_error=cgutils.is_not_null(self.builder, status))

    def _tuple(self, numba_type: Any, python_object: Any) -> Any:
        members = [
            self.to_native_value(member_type, self.tuple_getitem(python_object, position))
            for position, member_type in enumerate(numba_type)
        ]
        has_failed = cgutils.false_bit
        for member in members:
            has_failed = self.builder.or_(has_failed, member.is_error)

        def clean_up() -> None:
            for member in members:
                if member.cleanup:
                    member.cleanup()

        values = [member.value for member in members]
        whole = self.context.make_tuple(self.builder, numba_type, values)
        return NativeValue(whole, is_error=has_failed, cleanup=clean_up)
