"""Analogy question files: four words a line, under `: section` lines."""

import re
from typing import NamedTuple

from fw2v.errors import Fw2vError
from fw2v.system.streams import input_name, read_text_lines, warn_of_skipped

_WORD = re.compile(r"\S+", re.ASCII)
_UNNAMED = "questions"


class Section(NamedTuple):
    name: str
    questions: list[list[str]]  # a is to b as c is to d


def read_questions(path: str) -> list[Section]:
    sections, skipped, name = [Section(_UNNAMED, [])], [], input_name(path)
    for number, line in read_text_lines(path):
        words = _WORD.findall(line)
        if words[0] == ":" or (words[0].startswith(":") and len(words) != 4):
            sections.append(Section(" ".join(words)[1:].strip(" ") or _UNNAMED, []))
        elif len(words) == 4:
            sections[-1].questions.append(words)
        else:
            skipped.append(number)
    warn_of_skipped(path, skipped, "four words")
    if not any(section.questions for section in sections):
        raise Fw2vError(f"There are no questions in {name}. Each is a line of four words.")
    return sections if sections[0].questions else sections[1:]
