"""What a program does with a file through `fw2v.compat`."""

from pathlib import Path

from checks.fuzzing.uses import Use
from fw2v import compat

NUMBERS = [[(first * step) % 11 for step in range(6)] for first in range(30)]
WORDS = [[f"wörd{number}" for number in line] for line in NUMBERS]


def _use_phrases(path: Path) -> bool:
    phrases = compat.models.Phrases.load(path)
    phrases.find_phrases([*WORDS, ["graph", "minors", "survey", "human", "interface"]])
    if isinstance(phrases, compat.models.Phrases):
        phrases.add_vocab(WORDS)
        phrases.freeze()
    phrases.save(path.with_name("phrases.json"))
    return True


def _use_vectors(path: Path) -> None:
    vectors = compat.KeyedVectors.load(path)
    for vector in vectors.vectors[-1:]:
        vectors.most_similar([vector])
    vectors.save(path.with_name("saved-vectors.fw2v"))


def _use_model(path: Path) -> None:
    model = compat.Word2Vec.load(path)
    if not len(model.wv):
        return  # Without a vocabulary, each of these raises RuntimeError, as in gensim.
    sentences = [model.wv.index_to_key[:8]] * 3
    model.workers = 1
    if model.negative:
        model.predict_output_word(sentences[0])
    if model.hs:
        model.score(sentences)
    model.train(sentences, epochs=1)
    model.save(path.with_name("saved-model.fw2v"))


def compat_uses(sample: Path, path: Path) -> list[Use]:
    """Return the uses of the file at `path`, which is a changed copy of `sample`."""
    if sample.name.startswith("phrase"):
        return [lambda: _use_phrases(path)]
    return [lambda: _use_vectors(path), lambda: _use_model(path)]
