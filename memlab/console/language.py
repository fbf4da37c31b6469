"""The console's words in English or Chinese. English is written in place; the tables in zh/ are keyed by it."""

import re
import tomllib
from functools import cache
from pathlib import Path

from memlab.commands.wording import count

_LONGEST_SENTENCE = 400


@cache
def chinese(table: str) -> dict[str, str]:
    return tomllib.loads((Path(__file__).parent / "zh" / f"{table}.toml").read_text("utf-8"))


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """In the engine's sentences, `{}` stands for any text and `(s)` for a plural's ending."""
    return [
        (re.compile(re.escape(english).replace(r"\{\}", "(.+?)").replace(r"\(s\)", "s?")), translated)
        for english, translated in chinese("engine").items()
    ]


class Language:
    def __init__(self, wanted: str) -> None:
        """`wanted` is a language tag, or a browser's list of them with the favourite first."""
        self.chinese = wanted.lower().startswith("zh")
        self.tag = "zh-Hans" if self.chinese else "en"

    def page(self, english: str, **values: object) -> str:
        """The page's own words."""
        return (chinese("page").get(english, english) if self.chinese else english).format(**values)

    def many(self, number: int, noun: str) -> str:
        return chinese("nouns")[noun].format(f"{number:,}") if self.chinese else count(number, noun)

    def engine(self, text: str) -> str:
        """What a command said, sentence by sentence. One that is not known, such as a plugin's, stays as it is."""
        return re.sub(r"(\S.*?(?:[.?;](?= |$)|$)) ?", _sentence, text, flags=re.MULTILINE) if self.chinese else text


def _sentence(found: re.Match[str]) -> str:
    for pattern, translated in _patterns() if len(found[1]) <= _LONGEST_SENTENCE else ():
        if parts := pattern.fullmatch(found[1].removesuffix(";")):
            return translated.format(*parts.groups()) + "；" * found[1].endswith(";")
    return found[0]
