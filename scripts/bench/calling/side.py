"""A process that makes the calls of one side: fw2v's, gensim's or fastText's.

A call is an expression. Its names are the attributes of `Scope`, which are made on first use, and
the SAMPLED arguments, which change from call to call. This file runs in the peers' Pythons too.
"""

import ast
import itertools
import json
import logging
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[2]))

from bench.calling.scope import Scope

SAMPLED = (
    *("word", "other", "third"),  # words of the vocabulary, drawn evenly
    "five",  # a list of five such words
    "unseen",  # a word outside the vocabulary
    *("tokens", "other_tokens"),  # lists of 20 running words of the vocabulary
    *("document", "other_document"),  # the same with 300
    *("phrase", "paragraph"),  # strings of 5 and of 100 running words
    "example",  # a text like those that the classifiers were trained on
)
_LOOP = """
def loop(samples):
    for {arguments} in samples:
        result = {expression}
    return result
"""


def _cpu_seconds() -> float:
    """Return the time that this process and its finished children have had on a CPU."""
    import resource  # which Windows lacks

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _plain(value: Any) -> Any:
    """Return `value` in Python's own types, which any version of NumPy can unpickle."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


class Caller:
    """Prepares one call at a time, and then makes it as often as it is asked to."""

    def __init__(self, side: str, folder: Path) -> None:
        self._scope = Scope(side, folder)
        self._samples: Iterator[tuple[Any, ...]] = iter(())
        self._loop: Callable[[list[Any]], Any] = list
        self._setup = ""
        self._names: dict[str, Any] = {}
        self._result: Any = None

    def _resolve(self, source: str) -> list[str]:
        """Look up the names in `source` that the scope has, and return the sampled ones."""
        names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
        for name in names.intersection(dir(self._scope)):
            self._names[name] = getattr(self._scope, name)
        return sorted(names.intersection(SAMPLED))

    def prepare(self, expression: str, setup: str) -> None:
        """Take a call, and any statement that must run, untimed, before each time it is made."""
        self._result = None
        self._names = {"script": self.script}
        self._setup = setup
        self._resolve(setup)
        sampled = self._resolve(expression)
        columns = [json.loads((self._scope.folder / f"{n}.json").read_bytes()) for n in sampled]
        self._samples = itertools.cycle(list(zip(*columns, strict=True)) or [()])
        arguments = f"[{', '.join(sampled)}]"
        exec(_LOOP.format(arguments=arguments, expression=expression), self._names)
        self._loop = self._names["loop"]

    def time(self, count: int, by_cpu: bool) -> float:
        """Make the call so many times, and return the mean of its seconds."""
        clock = _cpu_seconds if by_cpu else time.perf_counter
        samples = list(itertools.islice(self._samples, count))
        batches = [[sample] for sample in samples] if self._setup else [samples]
        seconds = 0.0
        for batch in batches:
            self._result = None  # Freeing the last result is no part of the next call.
            exec(self._setup, self._names)
            began = clock()
            self._result = self._loop(batch)
            seconds += clock() - began
        return seconds / count

    def answer(self, expression: str) -> Any:
        """Return the value of an expression, in which `result` is what the last call returned."""
        self._resolve(expression)
        return _plain(eval(expression, self._names | {"result": self._result}))

    def script(self, expression: str) -> Any:
        """Return the value of an expression in a new process, which imports and loads anew."""
        command = [sys.executable, __file__, self._scope.side, str(self._scope.folder), expression]
        return pickle.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    side, folder, *script = sys.argv[1:]
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    replies = sys.stdout.buffer
    sys.stdout = sys.stderr
    caller = Caller(side, Path(folder))
    if script:
        pickle.dump(caller.answer(script[0]), replies)
        return
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        pickle.dump(getattr(caller, method)(*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    main()
