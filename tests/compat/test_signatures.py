"""Each parameter and attribute of gensim's and fastText's acts, is listed as idle, or is refused.

Python itself refuses, by name, a parameter or an attribute that this layer lacks.
"""

import ast
import importlib
import inspect
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from peer import gensim, needs_gensim

from fw2v import SettingError, compat
from fw2v.compat.fasttext import FastText, training

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
MODULES = """matutils models.callbacks models.fasttext models.fasttext_inner models.keyedvectors
    models.phrases models.word2vec parsing.porter parsing.preprocessing scripts.glove2word2vec
    test.utils utils"""
# These differ from gensim's in a way that no call can get wrong.
HARMLESS_DIFFERENCES = {
    "FastTextKeyedVectors.load: fname_or_handle",  # Ours is fname, as in the other classes.
    "preprocess_string: filters",  # The default is a list of our own functions.
}
# These are the arguments that both of fastText's training functions take, with unusual values.
FASTTEXT_ARGUMENTS = {
    "lr": 0.3,
    "dim": 7,
    "ws": 2,
    "epoch": 3,
    "minCount": 9,
    "minCountLabel": 4,
    "minn": 2,
    "maxn": 4,
    "neg": 8,
    "wordNgrams": 3,
    "loss": "hs",
    "bucket": 99,
    "thread": 1,
    "lrUpdateRate": 5,
    "t": 0.1,
    "label": "#",
    "verbose": 0,
    "pretrainedVectors": "vectors",
    "seed": 6,
    "autotuneValidationFile": "valid",
    "autotuneMetric": "f1:a",
    "autotunePredictions": 2,
    "autotuneDuration": 1,
    "autotuneModelSize": "1M",
}


def listed(page, subject):
    """Return the names in one row of a table of the reference."""
    text = (REFERENCE / page).read_text("utf-8")
    (row,) = re.findall(rf"(?m)^\| {re.escape(subject)} \|.*", text)
    return set(re.findall(r"`(\w+)", row))


def is_ours(value):
    return getattr(value, "__module__", "").startswith("fw2v.compat")


def shared_functions():
    """Yield the name of each function and method that both have, with ours and gensim's."""
    for module in MODULES.split():
        their_module = importlib.import_module(f"gensim.{module}")
        for name, ours in vars(importlib.import_module(f"fw2v.compat.{module}")).items():
            theirs = getattr(their_module, name, None)
            if name.startswith("_") or theirs is None or not is_ours(ours):
                continue
            if not inspect.isclass(ours):
                yield name, ours, theirs
                continue
            for method in dir(theirs):
                is_public = method == "__init__" or not method.startswith("_")
                if is_public and is_ours(getattr(ours, method, None)):
                    yield f"{name}.{method}", getattr(ours, method), getattr(theirs, method)


def named_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [each for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


def differences(ours, theirs):
    """Yield the parameters whose place or default is not gensim's, and any that takes all names."""
    for our, their in zip(named_parameters(ours), named_parameters(theirs), strict=False):
        has_other_default = their.default is not their.empty and our.default != their.default
        if our.name != their.name or has_other_default:
            yield their.name
    for our in inspect.signature(ours).parameters.values():
        if our.kind in (our.VAR_POSITIONAL, our.VAR_KEYWORD):
            yield our.name


def body_of(function):
    return ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].body


def idle_parameters(function):
    """Return the parameters that a function never reads, or whose docstring says they are idle."""
    statements = body_of(function)
    if len(statements) == 1 or isinstance(statements[-1], ast.Raise):
        return set()  # It is there for a subclass to replace, or it refuses every call.
    nodes = [node for statement in statements for node in ast.walk(statement)]
    read = {node.id for node in nodes if isinstance(node, ast.Name)}
    declared = re.findall(r":param (\w+): It has no effect", function.__doc__)
    names = {parameter.name for parameter in named_parameters(function)} - {"self"}
    return (names - read) | set(declared)


@needs_gensim
def test_the_places_and_defaults_of_parameters_are_gensim_s_and_none_is_swallowed():
    functions = list(shared_functions())
    assert {"Word2Vec.train", "Phrases.save", "open"} <= {name for name, _, _ in functions}
    found = {
        f"{name}: {parameter}"
        for name, ours, theirs in functions
        for parameter in differences(ours, theirs)
    }
    assert found == HARMLESS_DIFFERENCES


@needs_gensim
def test_the_reference_lists_just_the_parameters_that_have_no_effect():
    idle = set().union(*(idle_parameters(ours) for _, ours, _ in shared_functions()))
    assert idle == listed("gensim.md", "Arguments of no effect")


def test_the_reference_lists_every_argument_with_a_refused_value():
    sources = [path.read_text("utf-8") for path in Path(compat.__file__).parent.rglob("*.py")]
    refused = set(re.findall(r'check_supported\("(\w+)"', "".join(sources)))
    assert "cbow_mean" in refused
    assert refused <= listed("gensim.md", "Arguments refused by name")


@needs_gensim
def test_every_attribute_of_gensim_s_objects_is_here_or_is_listed():
    def objects(models):
        sentences = [["a", "b"]] * 5
        word2vec = models.Word2Vec(sentences, vector_size=2, hs=1, workers=1)
        fasttext = models.FastText(sentences, vector_size=2, bucket=9, workers=1)
        phrases = models.Phrases(sentences)
        return word2vec, word2vec.wv, fasttext, fasttext.wv, phrases, phrases.freeze()

    pairs = zip(objects(compat.models), objects(gensim.models), strict=True)
    lacking = {name for ours, theirs in pairs for name in vars(theirs) if not hasattr(ours, name)}
    known = listed("gensim.md", "Attributes of no effect")
    known |= listed("gensim.md", "Attributes refused by name")
    assert lacking - known == set()


def test_no_class_holds_a_value_that_its_instances_could_change():
    for module in [*MODULES.split(), "fasttext.FastText"]:
        for kind in vars(importlib.import_module(f"fw2v.compat.{module}")).values():
            if inspect.isclass(kind) and is_ours(kind) and not issubclass(kind, tuple):
                for name, value in vars(kind).items():
                    is_mutable = isinstance(value, np.ndarray | list | dict | set)
                    assert name.startswith("__") or not is_mutable, f"{kind.__name__}.{name}"


@pytest.mark.parametrize("name", ["train_supervised", "train_unsupervised"])
def test_each_of_fasttext_s_arguments_changes_the_run_or_is_listed_or_refused(name, monkeypatch):
    def run_asked_for(*args, **flags):
        return args, flags

    monkeypatch.setattr(training.api, "train", run_asked_for)
    monkeypatch.setattr(training.api, "supervised", run_asked_for)
    monkeypatch.setattr(training._FastText, "of", lambda run: run)
    train = getattr(training, name)
    idle = set()
    for argument, value in FASTTEXT_ARGUMENTS.items():
        try:
            if train("text", **{argument: value}) == train("text"):
                idle.add(argument)
        except (SettingError, TypeError) as error:
            assert argument in str(error)
    assert idle == listed("fasttext.md", f"`{name}`") - {name}
    with pytest.raises(TypeError, match="min_count"):
        train("text", minCount=1, min_count=2)


def test_the_reference_lists_the_idle_parameters_of_fasttext_s_model():
    methods = inspect.getmembers(FastText._FastText, inspect.isfunction)
    public = [method for name, method in methods if not name.startswith("_")]
    assert set().union(*map(idle_parameters, public)) == listed("fasttext.md", "A model's methods")


def test_the_checks_find_what_is_wrong():
    def ours(a, c, b=1, **rest):
        """Do nothing."""
        return a, b

    assert list(differences(ours, lambda a, b, c=2: None)) == ["b", "c", "rest"]
    assert idle_parameters(ours) == {"c"}
