"""Analogy question files: four words a line, under `: section` lines."""

import re
from typing import NamedTuple

from fw2v.errors import Fw2vError
from fw2v.system.streams import examples, input_name, read_text_lines, warn_of_skipped

_WORD = re.compile(r"\S+", re.ASCII)
_HEADING = re.compile(r"word_?[1-4]", re.IGNORECASE)
_UNNAMED = "questions"
_MAX_TITLES = 2  # lines above the first section; more are a section without a name


class Section(NamedTuple):
    name: str
    questions: list[list[str]]  # a is to b as c is to d


def _starts_section(words: list[str]) -> bool:
    return words[0] == ":" or (words[0].startswith(":") and len(words) != 4)


def read_questions(path: str) -> list[Section]:
    sections, skipped, name = [Section(_UNNAMED, [])], [], input_name(path)
    lines = [(number, _WORD.findall(line)) for number, line in read_text_lines(path)]
    first_section = next((k for k, (_, words) in enumerate(lines) if _starts_section(words)), 0)
    titles = first_section if first_section <= _MAX_TITLES else 0
    for index, (number, words) in enumerate(lines):
        comment = index < titles or words[0] == "#" or all(map(_HEADING.fullmatch, words))
        if _starts_section(words):
            sections.append(Section(" ".join(words)[1:].strip(" ") or _UNNAMED, []))
        elif len(words) == 4 and not comment:
            sections[-1].questions.append(words)
        else:
            skipped.append(number)
    warn_of_skipped(path, skipped, "a question of four words")
    if not any(section.questions for section in sections):
        found = f", unlike {examples([' '.join(lines[-1][1])])}" if lines else ""
        raise Fw2vError(
            f"There are no questions in {name}. Each is four words with spaces between{found}."
        )
    return sections if sections[0].questions else sections[1:]
