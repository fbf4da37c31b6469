"""A literal further on in the code that names a secret: `env.JWT_SECRET || "..."`, `secret = Buffer.from("...")`."""

from .labels import is_label
from .looks import is_generated, is_guessable, is_word, suffices
from .mentions import Mention
from .syntax import QUOTE, SPACE, closes_string, quoted
from .view import Span, compiled

_MAY_GIVE = r"""(?:\\*+["']\]?)?+(?!:? ?\\*+"|: ?[\d{[])(?:[^\n"'`]*+\n){0,3}[^\n"'`]*+["'`]"""
# The other patterns read the code after the name with `'` for each quote and a blank for each white space.
_OPERAND = r"(?:new[ ])?(?:[\w$.:]++(?:[(\[](?:'[\w.:-]*+')?[)\]])?){1,4}"
_ASSIGNED = r"'?\]?(?::[ ][\w\[\]]++)?[ ]?(?::|:?=>?|<-)[ ]*+"
_OR = r"[ ]*+(?:\|\|=?|\?\?=?|\?:|or\b)[ ]*+"
_GIVES = rf"""(?x)
    (?:{_ASSIGNED}{_OPERAND}|(?:'?[)\]]{{1,2}})?)(?:{_OR}{_OPERAND})*{_OR}
  | '\)(?:[ ]\{{[ ]|[ ]*+\.(?:unwrap_or|orElse|getOrElse)\w*+\((?:\|_?\|[ ])?)
  | (?:',|{_ASSIGNED}[\w.]++\(|'[ ]\{{)[^(){{}}]*?\b(?:default|unset|fallback)[ ]*+[=:][ ]?
  | {_ASSIGNED}(?:new[ ]TextEncoder\(\)\.encode|(?:String::|Buffer\.)from|Some|PASSWORD)\(
  | [ ]\{{[ ]get;[ ]\w++;[ ]\}}[ ]=[ ]
  | [ ]FOR[ ]\S++[ ]=[ ]
"""
_TYPES_IN = r"(?:'\)?)?\.(?:fill|type|equals|send_?[kK]eys)\(|',? *+"
_PASSES = rf"{_ASSIGNED}[\w$.:]++\((?:'\w++', ?)?"
_ENDS = rf"{QUOTE}(?: *+[,;)}}#/%]| as |\.(?:to|into|encode)|\r?\n|\\++[rn]|\Z|\\*+\")"


def in_expression(mention: Mention) -> Span | None:
    text, code, done = mention.text, "", mention.end
    if not compiled(_MAY_GIVE).match(text, done, done + 200):
        return None
    for quote in compiled("[\"'`]").finditer(text, done, done + 200):
        part = text[done : quote.start()].rstrip("\\")
        code += compiled(SPACE).sub(" ", part)
        if code.count("'") % 2 == bool(mention.closing_quote) and (span := _literal(mention, code, done + len(part))):
            return span
        code, done = code + "'", quote.end()
        if ";" in code.replace("; ", "") or code.count("'") > 5:
            break
    return None


def _literal(mention: Mention, code: str, start: int) -> Span | None:
    text, needs = mention.text, mention.by_name
    if not code.endswith(tuple("(|?=: ,")) or closes_string(text, start) or not (span := quoted(text, start)):
        return None
    value = text[span[0] : span[1]]
    if compiled(_GIVES).fullmatch(code):
        secret = suffices(value, needs) and not is_label(mention.name, value) and not is_word(value)
    elif compiled(_TYPES_IN).fullmatch(code) or (code == "(" and mention.before.endswith(".")):
        secret = is_generated(value) or (mention.is_password and "(" in code and is_guessable(value))
    else:
        secret = compiled(_PASSES).fullmatch(code) is not None and is_generated(value)
    return span if secret and compiled(_ENDS).match(text, span[1]) else None
