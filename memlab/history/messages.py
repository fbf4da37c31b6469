"""Tells the parts of a message apart: the user's own words, a title, a conclusion, mere narration."""

import re
import zlib

from memlab.history.tools import Span
from memlab.index import cues

TITLE_LENGTH = 60

# Hosts and editors wrap what they add in an element whose name has a hyphen or an underscore, as no HTML element's has.
_WRAPPER = re.compile(r"^[ \t]*<([A-Za-z]+[_-][\w-]+|INSTRUCTIONS)(?: [^>\n]*)?>.*?</\1>", re.DOTALL | re.MULTILINE)
_HOST_LINE = re.compile(r"^\[(?:Request interrupted|Image)[^\]\n]*\]$", re.MULTILINE)
_EDITOR_CONTEXT = re.compile(r"\A# Context from my IDE setup:.*?^## My request for \w+:", re.DOTALL | re.MULTILINE)
_HOST_MESSAGE = re.compile(
    r"\s*(?:This session is being continued from a previous|Base directory for this skill:|# AGENTS\.md instructions)"
)
_COMMAND_PART = re.compile(r"<command-(?:name|args)>([^<]*)")
_HOST_ANSWERS = ("No response requested.", "API Error:")
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_HEADING = re.compile(r"#+ +")
_LEAD_IN = re.compile(r"(?:(?:[^\n]{0,50}(?i:summary|here(?:'s| is| are))[^\n]{0,40}|-{3,}|```\w*)\n\s*)+")
_SENTENCE_END = re.compile(r"(?<!\n\d)[.!?:](?=\s)|[。！？]|\n")
_ANNOUNCES = re.compile(
    r"\W*(?:(?:now|next|first|then|ok|okay|good|great|perfect|so|and|also)\W+)*"
    r"(?:let me|let's|i'll|i will|i need to|i'm going to)\b|让我|我来",
    re.IGNORECASE,
)
_SHORT_SENTENCE = 25  # characters
_SPECIFIC = re.compile(r"[\d`_/]|\s[A-Z]|[^\x00-\u2fff]")  # a number, a name, or a script whose sentences are short


def own_spans(prompt: str) -> list[Span]:
    """Find what the user wrote in a prompt, leaving out what a host or an editor put around it."""
    if _HOST_MESSAGE.match(prompt):
        return []
    added = sorted(
        found.span() for pattern in (_WRAPPER, _HOST_LINE, _EDITOR_CONTEXT) for found in pattern.finditer(prompt)
    )
    spans = []
    at = 0
    for start, end in [*added, (len(prompt), len(prompt))]:
        part = prompt[at:start]
        if part.strip():
            spans.append((at + len(part) - len(part.lstrip()), at + len(part.rstrip())))
        at = max(at, end)
    return spans


def own_words(prompt: str) -> str:
    return "\n".join(prompt[start:end] for start, end in own_spans(prompt))


def command_named(prompt: str) -> str:
    """Give the slash command that a host has wrapped, with its arguments. Empty if the prompt has none."""
    return " ".join(_COMMAND_PART.findall(prompt)).strip()


def lines(text: str) -> list[str]:
    """List the lines that are not empty, without their indentation."""
    return _LINE.findall(text)


def line_key(line: str) -> int:
    return zlib.crc32(line.encode(errors="replace"))


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(f"{text}\n") if sentence.strip()]


def title_span(prompt: str, span: Span) -> Span:
    """Choose the line that names a request: its first, or the heading of the document that the first introduces."""
    found = (line.span() for line in _LINE.finditer(prompt, *span))
    first = next(found)
    for start, end in (first, next(found, first)):
        heading = _HEADING.match(prompt, start, end)
        if heading:
            return shortened(prompt, (heading.end(), end), TITLE_LENGTH)
    return shortened(prompt, first, TITLE_LENGTH)


def shortened(text: str, span: Span, length: int) -> Span:
    """Cut a span to at most this length, after a sentence or else a word, if one ends in its last quarter."""
    start, end = span
    if end - start <= length:
        return span
    earliest = start + length * 3 // 4
    end = start + length
    sentence_ends = [found.end() for found in _SENTENCE_END.finditer(text, earliest, end)]
    space = text.rfind(" ", earliest, end)
    if sentence_ends:
        return start, sentence_ends[-1]
    if space > 0:
        return start, space
    return start, end


def past_lead_in(message: str) -> int:
    """Find where a long message starts to say something, after lines such as "Done. Here's a summary:"."""
    found = _LEAD_IN.match(message)
    return found.end() if found else 0


def is_narration(message: str) -> bool:
    """Tell whether a message only announces the next step, as "Good. Let me read the file." does."""
    if len(message) > 400:
        return False
    said = sentences(message)
    if len(said) == 1 and message.rstrip().endswith(":"):
        return True
    findings = [sentence for sentence in said if not _ANNOUNCES.match(sentence)]
    return len(findings) < len(said) and not any(map(_is_finding, findings))


def _is_finding(sentence: str) -> bool:
    """Tell a finding from a passing remark such as "All the integration tests pass"."""
    if len(sentence) < _SHORT_SENTENCE:
        return False
    return (
        len(sentence) > 2 * _SHORT_SENTENCE or bool(_SPECIFIC.search(sentence)) or cues.STATES_CAUSE.found_in(sentence)
    )


def is_cut_short(message: str) -> bool:
    """Tell whether a turn's last message only announces a step that never came, or is the host's stand-in for one."""
    if message.startswith(_HOST_ANSWERS):
        return True
    return is_narration(message) and (message.rstrip().endswith(":") or "let me" in message.lower())
