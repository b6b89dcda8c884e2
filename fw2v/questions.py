"""Analogy question files: four words a line, under `: section` lines."""

import logging
from typing import NamedTuple

from fw2v.errors import Fw2vError
from fw2v.streams import input_name, read_lines

log = logging.getLogger(__name__)

_UNNAMED = "questions"


class Section(NamedTuple):
    name: str
    questions: list[list[str]]  # a is to b as c is to d


def read_questions(path: str) -> list[Section]:
    sections, skipped, name = [Section(_UNNAMED, [])], [], input_name(path)
    for number, fields in read_lines(path):
        try:
            words = [field.decode() for field in fields]
        except UnicodeDecodeError:
            raise Fw2vError(f"{name}, line {number}: not valid UTF-8. Save it as UTF-8.") from None
        if words[0] == ":" or (words[0].startswith(":") and len(words) != 4):
            sections.append(Section(" ".join(words)[1:].strip(" ") or _UNNAMED, []))
        elif len(words) == 4:
            sections[-1].questions.append(words)
        else:
            skipped.append(number)
    if skipped:
        numbers = ", ".join(map(str, skipped[:10])) + (", ..." if len(skipped) > 10 else "")
        log.warning(
            f"Skipped {len(skipped):,} line(s) of {name} without four words: line {numbers}"
        )
    if not any(section.questions for section in sections):
        raise Fw2vError(f"There are no questions in {name}. Each is a line of four words.")
    return sections if sections[0].questions else sections[1:]
