"""Small corpora whose structure is known, and ways to tell whether it was learned."""

import os
import subprocess
import sys

import numpy as np

from fw2v.sgd.huffman import huffman_paths
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END

COMMAND = [sys.executable, "-m", "fw2v"]


def topic_text(lines=1500, length=12, topics=6, words=20, seed=0, strays=0):
    """Each line draws on one topic, but for a share of `strays`. Words are named like t3w7."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(2, words + 2)
    picks = rng.choice(words, (lines, length), p=chances / chances.sum())
    own = rng.integers(topics, size=(lines, 1))
    drawn = np.where(rng.random(picks.shape) < strays, rng.integers(topics, size=picks.shape), own)
    return "".join(
        " ".join(map("t{}w{}".format, *row)) + "\n" for row in zip(drawn, picks, strict=True)
    )


def topic_questions(sections=2):
    """Analogies over the words of `topic_text`, some of them rare."""
    fours = [f"t0w0 t{a}w0 t0w{k} t{a}w{k}\n" for a in range(1, 6) for k in range(1, 20)]
    return "".join(f": part{n}\n" + "".join(fours[n::sections]) for n in range(sections))


def topic_purity(vectors):
    """The share of words whose nearest neighbour is of their own topic."""
    words = [word for word in vectors.words if word != "</s>"]
    matrix = vectors.matrix[[vectors.words.index(word) for word in words]]
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    nearest = (units @ units.T - 2 * np.eye(len(words))).argmax(axis=1)
    topics = np.array([word.split("w")[0] for word in words])
    return np.mean(topics == topics[nearest])


def spooled(lines):
    """A spool of lines of row numbers."""
    ids, spool = np.array([word for line in lines for word in (*line, LINE_END)], np.int32), Spool()
    spool.append(ids, np.arange(ids.max() + 1, dtype=np.int32))
    return spool


def run_process(line, env=None, **options):
    """Run a command line as a process of its own."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 200, **options}
    return subprocess.run([*COMMAND, *line.split()], env={**os.environ, **(env or {})}, **options)


def empty_cache(folder):
    """An environment in which a process must compile, even after `fw2v compile`."""
    return {"NUMBA_CACHE_DIR": str(folder), "NUMBA_CPU_NAME": "generic"}


def start_process(line, said, env=None):
    """A running command, once it has said `said`."""
    process = subprocess.Popen(
        [*COMMAND, *line.split()],
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
    )
    assert any(said in line for line in process.stderr)
    return process


def paths_of(counts):
    starts, turns = huffman_paths(np.array(counts))
    words = np.flatnonzero(counts)
    return {word: [divmod(t, 2) for t in turns[starts[word] : starts[word + 1]]] for word in words}


def labelled_lines(count=600, labels=3, seed=0, words=8, own=0.5, several=1):
    """Lines in fastText's format. A label's own words make the share `own` of a text."""
    random, lines = np.random.default_rng(seed), []
    for _ in range(count):
        chosen = random.choice(labels, random.integers(1, several + 1), replace=False)
        kinds = [
            f"t{random.choice(chosen)}" if random.random() < own else "any" for _ in range(words)
        ]
        tokens = [f"{kind}w{random.integers(8)}" for kind in kinds]
        lines.append(" ".join([*(f"__label__L{label}" for label in chosen), *tokens]) + "\n")
    return lines
