"""gensim's code, for comparisons. Where it cannot be installed, a test skips on calling it."""

import importlib.util

import pytest

_REASON = "gensim is not installed, as on Python 3.14, where it does not build"


class _Absent:
    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self

    def __call__(self, *_, **__):
        pytest.skip(_REASON)


if importlib.util.find_spec("gensim"):
    import gensim
else:
    gensim = _Absent()

needs_gensim = pytest.mark.skipif(isinstance(gensim, _Absent), reason=_REASON)
KeyedVectors = gensim.models.KeyedVectors
