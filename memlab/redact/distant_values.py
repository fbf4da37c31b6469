"""Finds a secret that stands further from its name: later in an expression or a sentence, or on the next line."""

from itertools import islice

from memlab.redact.harmless import is_label
from memlab.redact.looks import JUDGED, is_common_word, is_generated, is_guessable, looks_secret
from memlab.redact.mentions import Mention
from memlab.redact.names import Needs
from memlab.redact.syntax import LINE_END, NEW_LINE, QUOTE, SPACE, bare, closes_string, quoted
from memlab.redact.view import MASK, Span, compiled

# A quick first look: a quote comes within three lines, and it is not that of a JSON value.
_MAY_HAVE_LITERAL = r"""(?:\\*+["']\]?)?+(?!:? ?\\*+"|: ?[\d{[])(?:[^\n"'`]*+\n){0,3}[^\n"'`]*+["'`]"""
# The next patterns read the code between the name and a literal, with `'` for each quote and blanks for white space.
_OPERAND = r"(?:new[ ])?(?:[\w$.:]++(?:[(\[](?:'[\w.:-]*+')?[)\]])?){1,4}"
_ASSIGNED = r"'?\]?(?::[ ][\w\[\]]++)?[ ]?(?::|:?=>?|<-)[ ]*+"
_OR = r"[ ]*+(?:\|\|=?|\?\?=?|\?:|or\b)[ ]*+"
_GIVES_VALUE = rf"""(?x)
    (?:{_ASSIGNED}{_OPERAND}|(?:'?[)\]]{{1,2}})?)(?:{_OR}{_OPERAND})*{_OR}                # env.SECRET || ...
  | '\)(?:[ ]\{{[ ]|[ ]*+\.(?:unwrap_or|orElse|getOrElse)\w*+\((?:\|_?\|[ ])?)            # Ruby, Rust, Java, Scala
  | (?:',|{_ASSIGNED}[\w.]++\(|'[ ]\{{)[^(){{}}]*?\b(?:default|unset|fallback)[ ]*+[=:][ ]?  # default=...
  | {_ASSIGNED}(?:new[ ]TextEncoder\(\)\.encode|(?:String::|Buffer\.)from|Some|PASSWORD)\(  # a wrapper
  | [ ]\{{[ ]get;[ ]\w++;[ ]\}}[ ]=[ ]                                                    # a C# property
  | [ ]FOR[ ]\S++[ ]=[ ]                                                                  # SQL's SET PASSWORD
"""
_COMPARES_OR_PAIRS = r"(?:'\)?)?\.equals\(|',? *+"
_PASSES_TO_CALL = rf"{_ASSIGNED}[\w$.:]++\((?:'\w++', ?)?"
_LITERAL_ENDS = rf"{QUOTE}(?: *+[,;)}}#/%]| as |\.(?:to|into|encode)|\r?\n|\\++[rn]|\Z|\\*+\")"

# What leads from a field's label or selector to the text in that field.
_TYPES_INTO = r"""(?:[^\n()]{0,60}+\))?\.(?:fill|type|send_?[kK]eys|setValue|pressSequentially)\((?=\\*+["'`])"""
_AS_NEXT_ARGUMENT = r"""[^\n(),\s]{0,30}+(?<=["'`])(?:,[ ]?(?:with:[ ])?|[ ])(?=\\*+["'`])"""  # fill("#password", ...)
_IN_SNAPSHOT = r"""(?x)[^\n"]{0,30}+\\*+"
    (?: (?:[ ]\[[^\]\n]{1,30}+\])*+:(?:[ ]|(?:\n[ ]++-[ ]/.*+)*+\n[ ]++-[ ]text:[ ])  # Playwright
      | (?:[ ][a-z]++){0,4}?[ ]value=                                                # Chrome DevTools
    )"""

_MOST_WORDS = 4  # of those in a sentence that are quoted or hold a digit
_REST_OF_SENTENCE = r"""(?!['`]\W)(?:[^\r\n\\"={}\[\];,.!?|，。]|\.(?=\w)){0,120}+"""
_WORD_START = r"""(?<= )(?:(?=\\*+["'`]|[“‘「])|\*{0,2}+(?=[^\s\d]{0,40}+\d))"""
_TELLS = r"(?:[:：→—–]|->| -| (?:is|be|ist|lautet|est|es|é|è|to|je|är|er|это|là|adalah))\** ++\Z"  # "is", translated
_TELLS_AT_ONCE = r"(?:'s|\** ?(?:[→—–]|->)| (?:\w++ ){1,2}(?<= be )| (?:I|we) \w++ is) *+"
# From `Password:` to the start of the next line's text, over empty lines and the opening of a code block.
_TO_NEXT_LINE = (
    rf"(?:(?<=:)|(?<= is)|(?<=:\*\*)|(?<=: )|= ?(?:{QUOTE}){{3}})(?: *+{NEW_LINE}(?: *+```\w*+)?){{1,3}}+ *+"
)
_OPENS_PYTHON_BLOCK = r"[\W\d]*+(?:if|elif|for|while|with|class|case) "
_ALONE_ON_LINE = rf"(?:{QUOTE})? *+{LINE_END}"
_VALUE_THEN_NAME = r"""(?:^|(?<=[\s"])|(?<=\\n))([^\s"\\]{6,}+) (?:is|as) (?:the|my|y?our) (?:\w++ )?\Z"""


def further_on(mention: Mention) -> Span | None:
    """Find the value of a name that no secret follows at once."""
    name, needs = mention.name.lower(), mention.by_name
    if needs > Needs.RANDOM and not (mention.name.isupper() or mention.is_foreign):
        return None
    if "cookie" in name or mention.text.startswith(MASK, mention.value_start):
        return None
    span = _in_form_field(mention) or _in_expression(mention)
    if not span and (needs == Needs.ANYTHING or mention.is_foreign or "cred" in name):
        span = _in_sentence(mention)
    return span


def _in_form_field(mention: Mention) -> Span | None:
    """Read `getByLabel("Password").fill("...")`, and a page snapshot's `textbox "Password" [ref=e7]: ...`."""
    text = mention.text
    link = compiled(_TYPES_INTO).match(text, mention.end)
    if not link and "textbox " in mention.before and compiled(r'textbox "[^"]*+\Z').search(mention.before):
        link = compiled(_IN_SNAPSHOT).match(text, mention.end)
    if not link and "fill" in mention.before and compiled(r"\bfill(?:\(|_in | )[^(),]*+\Z").search(mention.before):
        link = compiled(_AS_NEXT_ARGUMENT).match(text, mention.end)
    if not link:
        return None
    rest_of_line = compiled(r'[^\r\n"\\]++').match(text, link.end())
    span = quoted(text, link.end()) or (rest_of_line and rest_of_line.span())
    if span and looks_secret(text[span[0] : span[1]], mention.by_name):
        return span
    return None


def _in_expression(mention: Mention) -> Span | None:
    """Read `env.JWT_SECRET || "..."` and `secret = Buffer.from("...")`."""
    text, code, done = mention.text, "", mention.end
    if not compiled(_MAY_HAVE_LITERAL).match(text, done, done + 200):
        return None
    for quote in compiled("[\"'`]").finditer(text, done, done + 200):
        part = text[done : quote.start()].rstrip("\\")
        code += compiled(SPACE).sub(" ", part)
        opens_string = code.count("'") % 2 == bool(mention.closing_quote)
        if opens_string:
            span = _literal(mention, code, done + len(part))
            if span:
                return span
        code, done = code + "'", quote.end()
        if ";" in code.replace("; ", "") or code.count("'") > 5:
            break
    return None


def _literal(mention: Mention, code: str, start: int) -> Span | None:
    """Judge the string at `start` by the code that leads from the name to it."""
    text = mention.text
    if not code.endswith(tuple("(|?=: ,")) or closes_string(text, start):
        return None
    span = quoted(text, start)
    if not span or not compiled(_LITERAL_ENDS).match(text, span[1]):
        return None
    value = text[span[0] : span[1]]
    if compiled(_GIVES_VALUE).fullmatch(code):
        secret = (
            looks_secret(value, mention.by_name) and not is_label(mention.name, value) and not is_common_word(value)
        )
    elif compiled(_COMPARES_OR_PAIRS).fullmatch(code) or (code == "(" and mention.before.endswith(".")):
        secret = is_generated(value) or (mention.is_password and "(" in code and is_guessable(value))
    else:
        secret = compiled(_PASSES_TO_CALL).fullmatch(code) is not None and is_generated(value)
    return span if secret else None


def _in_sentence(mention: Mention) -> Span | None:
    """Find a value that looks like a password by itself, in the name's sentence or on the line below it."""
    text = mention.text
    sentence = compiled(_REST_OF_SENTENCE).match(text, mention.end)
    if sentence is None:
        return None
    for word in islice(compiled(_WORD_START).finditer(text, mention.end, sentence.end() + 42), _MOST_WORDS):
        if word.start() > sentence.end():
            break
        if mention.form == "assign" and word.start() == mention.value_start:
            continue  # it has been judged as the name's own value
        span = _later_word(mention, word.end(), text[mention.end : word.start()])
        if span:
            return span
    return _next_line(mention, sentence.end()) or _earlier_word(mention)


def _later_word(mention: Mention, start: int, between: str) -> Span | None:
    text = mention.text
    inside = quoted(text, start)
    start, end = inside or bare(text, start, JUDGED)
    value = text[start:end].removesuffix("**")
    told = compiled(_TELLS).search(between) is not None
    ends_line = between.count(" ") <= 3 and compiled(_ALONE_ON_LINE).match(text, end)
    surely_told = mention.is_password and (
        (mention.is_foreign and (told or ends_line)) or compiled(_TELLS_AT_ONCE).fullmatch(between)
    )
    if is_generated(value, hashes=told) or (surely_told and is_guessable(value)):
        return start, start + len(value)
    if surely_told and between.count(" ") <= 2 and value.isalnum() and looks_secret(value, Needs.ANYTHING):
        return inside  # a plain word counts only in quotes
    return None


def _next_line(mention: Mention, sentence_end: int) -> Span | None:
    text = mention.text
    gap = compiled(_TO_NEXT_LINE).match(text, sentence_end)
    if not gap or compiled(_OPENS_PYTHON_BLOCK).match(mention.before):
        return None
    start, end = bare(text, gap.end(), JUDGED)
    if text.startswith("`", gap.end()):
        start, end = quoted(text, gap.end()) or (start, end)
    at_once = text[mention.end : sentence_end].strip(": *") in ("", "is")
    value = text[start:end]
    secret = is_generated(value, hashes=at_once) or (at_once and is_guessable(value))
    if secret and compiled(_ALONE_ON_LINE).match(text, end):
        return start, end
    return None


def _earlier_word(mention: Mention) -> Span | None:
    """Read `try ... as the password`."""
    if " is " not in mention.before[-30:] and " as " not in mention.before[-30:]:
        return None
    found = compiled(_VALUE_THEN_NAME).search(mention.text, max(0, mention.start - 200), mention.start)
    if found and is_generated(found[1].strip("`'")):
        return found.span(1)
    return None
