"""`help()` is many users' manual, so every public function says what its parameters mean."""

import importlib
import inspect
import pkgutil
import re

import pytest

import fw2v
import fw2v.compat
from fw2v.classifier.model import Classifier
from fw2v.comparing.axis_results import Axis
from fw2v.comparing.drift_results import Drift
from fw2v.comparing.stability import Stability
from fw2v.nnlm.model import LanguageModel
from fw2v.word2vec.model import Word2vecModel

RETURNED = [Classifier, LanguageModel, Word2vecModel, Axis, Drift, Stability]


def public_objects():
    yield from (getattr(fw2v, name) for name in fw2v.__all__)
    yield from RETURNED
    for module in pkgutil.walk_packages(fw2v.compat.__path__, "fw2v.compat."):
        for name, member in vars(importlib.import_module(module.name)).items():
            is_defined_here = getattr(member, "__module__", None) == module.name
            if is_defined_here and (not name.startswith("_") or name == "_FastText"):
                yield member


def public_functions():
    """Yield each function and method that fw2v defines, with its name."""
    for member in public_objects():
        if inspect.isfunction(member):
            yield member.__name__, member
        elif inspect.isclass(member):
            for name, method in inspect.getmembers(member, inspect.isroutine):
                is_ours = (getattr(method, "__module__", None) or "").startswith("fw2v.")
                if is_ours and not name.startswith("_"):
                    yield f"{member.__name__}.{name}", method


def undocumented_parameters(function):
    docstring = inspect.getdoc(function)
    if not docstring:
        return ["the docstring"]
    listed = re.findall(r"\w+", " ".join(re.findall(r":param ([^:]+):", docstring)))
    return [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in [*listed, "self"]
    ]


def test_every_public_function_lists_its_parameters():
    functions = dict(public_functions())
    assert {"train", "WordVectors.nearest", "Word2Vec.train"} <= functions.keys()
    lacking = {name: undocumented_parameters(function) for name, function in functions.items()}
    assert {name: parameters for name, parameters in lacking.items() if parameters} == {}


@pytest.mark.parametrize(("docstring", "lacking"), [(None, "the docstring"), (":param a: A.", "b")])
def test_the_check_finds_what_is_lacking(docstring, lacking):
    def function(a, b):
        pass

    function.__doc__ = docstring
    assert undocumented_parameters(function) == [lacking]
