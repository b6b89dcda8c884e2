"""Python's plain values and NumPy's arrays as JSON, which is read back without running any code.

What JSON has is written as it is. Any other value is an object with the keys `$type` and `$value`.
"""

import base64
import math
from collections import Counter, OrderedDict
from typing import Any

import numpy as np

_TYPE = "$type"
_VALUE = "$value"
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
_ARRAY_KINDS = "biufcmMSU"  # These are NumPy's codes of the types whose bytes hold no pointers.


def _tagged(type_name: str, value: Any) -> dict[str, Any]:
    return {_TYPE: type_name, _VALUE: value}


def _encode_array(array: Any) -> dict[str, Any]:
    if array.dtype == object:
        content: Any = [encode_value(item) for item in array.flat]
    elif array.dtype.kind in _ARRAY_KINDS:
        content = base64.b64encode(array.tobytes()).decode()
    else:
        raise TypeError(f"an array of {array.dtype}")
    return {"dtype": array.dtype.str, "shape": list(array.shape), "content": content}


def _decode_array(encoded: dict[str, Any]) -> Any:
    dtype = np.dtype(str(encoded["dtype"]))
    if dtype.kind == "O":
        array = np.fromiter(map(decode_value, encoded["content"]), object)
    elif dtype.kind in _ARRAY_KINDS:
        array = np.frombuffer(bytearray(base64.b64decode(encoded["content"])), dtype)
    else:
        raise ValueError(f"an array has the type {dtype}")
    return array.reshape(encoded["shape"])


def encode_value(value: Any) -> Any:
    """Return a value in JSON's types.

    :param value: A number, a string, bytes, None, an array, or a standard container of those.
    :raises TypeError: For any other value, and for a subclass. The message is a name for it.
    """
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else _tagged("float", repr(value))
    if kind is bytes:
        return _tagged("bytes", base64.b64encode(value).decode())
    if kind is list:
        return [encode_value(item) for item in value]
    if kind in _COLLECTIONS.values():
        items = [encode_value(item) for item in value]
        if kind is not tuple:
            items.sort(key=repr)  # A set's order varies between runs, and a file's bytes must not.
        return _tagged(kind.__name__, items)
    if kind is dict and _TYPE not in value and all(type(key) is str for key in value):
        return {key: encode_value(item) for key, item in value.items()}
    if kind in _MAPPINGS.values():
        pairs = [[encode_value(key), encode_value(item)] for key, item in value.items()]
        return _tagged(kind.__name__, pairs)
    if kind in (np.ndarray, np.memmap):
        return _tagged("array", _encode_array(value))
    if isinstance(value, np.generic):
        return _tagged("scalar", _encode_array(np.asarray(value)))
    raise TypeError(f"a value of the type {kind.__name__}")


def decode_value(encoded: Any) -> Any:
    """Return the value that `encode_value` was given.

    :param encoded: What that returned.
    """
    if isinstance(encoded, list):
        return [decode_value(item) for item in encoded]
    if not isinstance(encoded, dict):
        return encoded
    if _TYPE not in encoded:
        return {key: decode_value(item) for key, item in encoded.items()}
    type_name = encoded[_TYPE]
    value = encoded[_VALUE]
    if type_name == "float":
        return float(value)
    if type_name == "bytes":
        return base64.b64decode(value)
    if type_name == "array":
        return _decode_array(value)
    if type_name == "scalar":
        return _decode_array(value)[()]
    # Only JSON's own lists are walked, as an empty array can have any number of rows.
    if type_name in _COLLECTIONS:
        return _COLLECTIONS[type_name](map(decode_value, value))
    return _MAPPINGS[type_name]({decode_value(key): decode_value(item) for key, item in value})
