"""Finds the secrets that another field of the same object gives away, in JSON, YAML, HCL, a call or a tag."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memlab.redact.harmless import is_constant, is_label
from memlab.redact.looks import is_common_word, looks_secret
from memlab.redact.names import Needs, needs_of_title, word_set
from memlab.redact.search import Search
from memlab.redact.syntax import quoted
from memlab.redact.view import Span, View, compiled

# A field that may hold a secret, with a literal value: `"Value": "`, `value="`, YAML's `value: `, or `"text": "`.
_VALUE_FIELDS = (
    Search(
        rb"""value(?:["']?[ ]?[:=][ ]?["']|(?<=\svalue)[ ]*+:[ ]\S++\r?(?:\n|\Z)|[ ]++=[ ]")""",
        """value",value',value:,value=,value :,value =,value  """,
    ),
    Search(rb"""xt(?<=text)["']?:[ ]?["']""", """te^xt",te^xt',te^xt:"""),
)
# For each of these, words of which one must stand near it before its object is worth parsing.
_SIGNS = (
    (b"pass", b"secret", b"secure", b"sensitive", b"token", b"key", b"masked", b"concealed"),
    (b"element", b"selector", b"locator", b'target"', b'field"'),
)
_SECRET_VERSION = Search(rb"/secrets/[\w-]++/versions/", "/secrets/")
_REACH = 600  # characters around such a field in which its object is looked for
_SECRET_REACH = 20_000  # the same around `kind: Secret`, whose data may be certificates
_VALUE_KEYS = word_set("value parametervalue outputvalue stringvalue defaultvalue currentvalue")
_NAME_KEYS = word_set(
    "name key id type label variable keyname parameterkey parametername outputkey optionname secretname"
)
_FORM_FIELD_KEYS = word_set("element selector locator target field")  # a browser tool's words for where it types
_FLAG_KEYS = word_set("sensitive secret issecret is_secret masked secured")
_FORM_WORDS = r"(?i)(?:\s++(?:field|input|box|text ?box|text))++\Z"

# A field of JSON, HCL, a call or a tag; any other string, so that its brackets do not count; a bracket.
_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'[^'"\n]*+')"""
_TOKEN = rf"""(?x)
    (?P<quote>["']?)(?<![\w.-])(?P<key>[\w.-]++)(?P=quote)[ ]*+(?::|=>?)[ ]*+(?P<value>{_STRING}|true|(?=\{{))
  | "(?:[^"\\\n]|\\.)*+" | (?P<open>[{{(]|<(?=\w)) | (?P<close>[}})>])
"""
_BRACKETS = {"}": "{", ")": "(", ">": "<"}
_YAML_FIELD = r"""(?m)^(?P<indent> *+(?P<item>- ++)?)(?P<key>[\w./-]++) *+:(?: ++(?P<value>[^\r\n]*+)|\r?$)"""


@dataclass
class _Object:
    """An object of JSON or HCL, a YAML mapping, a call's named arguments or a tag's attributes."""

    name: str = ""  # its key in the object around it
    opening: str | int = ""  # its bracket, or in YAML its indentation
    fields: dict[str, Span] = field(default_factory=dict)
    children: list["_Object"] = field(default_factory=list)


def sibling_fields(view: View) -> Iterator[Span]:
    """Read `{"Name": "/prod/db_password", "Type": "SecureString", "Value": "..."}`."""
    offsets = []
    for value_field, signs in zip(_VALUE_FIELDS, _SIGNS, strict=True):
        for found in view.find(value_field):
            near = view.lower[max(0, found.start() - _REACH) : found.end() + _REACH]
            if any(sign in near for sign in signs):
                offsets.append(found.start())
    if offsets:
        for one in _objects_near(view.text, offsets, _REACH):
            yield from _secret_values(view.text, one)


def _secret_values(text: str, one: _Object) -> Iterator[Span]:
    fields = {key.lower(): span for key, span in one.fields.items()}
    if "text" not in fields and _VALUE_KEYS.isdisjoint(fields):
        return
    values = {key: text[start:end] for key, (start, end) in fields.items()}
    for key, value in values.items():
        if key in _VALUE_KEYS:
            names = [one.name, *(values[other] for other in values if other in _NAME_KEYS | _FORM_FIELD_KEYS)]
        elif key == "text":
            names = [values[other] for other in values if other in _FORM_FIELD_KEYS]
        else:
            continue
        if key != "text" and _is_marked_secret(values):
            names.append("secret")
        for name in names:
            needs = needs_of_title(compiled(_FORM_WORDS).sub("", name[:200]))
            if needs is not None and looks_secret(value, needs) and value != name and not is_label(name, value):
                if not is_common_word(value) and not is_constant(value) and "PRIVATE KEY" not in value:
                    yield fields[key]
                break


def _is_marked_secret(values: dict[str, str]) -> bool:
    if values.get("type") in ("SecureString", "CONCEALED") or ".vault.azure.net/secrets/" in values.get("id", ""):
        return True
    return any(values.get(key) == "true" for key in _FLAG_KEYS)


def kubernetes_secrets(view: View, stems: list[int]) -> Iterator[Span]:
    """Find every value in the `data` or `stringData` of a `kind: Secret`."""
    text = view.text
    kind = compiled(r'kind"?: ?"?Secret\Z')
    offsets = [
        stem for stem in stems if text.endswith("Secret", 0, stem) and kind.search(text, max(0, stem - 16), stem)
    ]
    for one in _objects_near(text, offsets, _SECRET_REACH):
        start, end = one.fields.get("kind", (0, 0))
        if text[start:end] == "Secret":
            for data in one.children:
                if data.name in ("data", "stringData"):
                    yield from (span for span in data.fields.values() if _is_secret_data(text[span[0] : span[1]]))


def google_secrets(view: View) -> Iterator[Span]:
    """Find the `payload.data` with which Google's Secret Manager answers."""
    text, names = view.text, view.find(_SECRET_VERSION)
    if not names:
        return
    for one in _objects_near(text, [name.start() for name in names], _REACH):
        if one.name == "payload" and "data" in one.fields:
            start, end = one.fields["data"]
            if _is_secret_data(text[start:end]):
                yield start, end


def _is_secret_data(value: str) -> bool:
    return "PRIVATE KEY" not in value and "{{" not in value and looks_secret(value, Needs.ANYTHING)


def _objects_near(text: str, offsets: Iterable[int], reach: int) -> Iterator[_Object]:
    """Parse the text around the offsets, each stretch of it once."""
    stretches: list[Span] = []
    for offset in sorted(offsets):
        start = max(0, offset - reach)
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        # A long value is read to the end of its line.
        line_end = text.find("\n", offset + reach, offset + _SECRET_REACH)
        if line_end < 0:
            line_end = offset + _SECRET_REACH
        stretches.append((start, line_end))
    for start, end in stretches:
        yield from _bracketed_objects(text, start, end)
        yield from _yaml_mappings(text, start, end)


def _bracketed_objects(text: str, start: int, end: int) -> Iterator[_Object]:
    """Parse leniently, since the text may begin or end inside an object."""
    stack = [_Object()]
    key, key_end = "", 0  # of the latest field whose value is an object
    for token in compiled(_TOKEN).finditer(text, start, end):
        if "{'" in token[0] and token[0].endswith('"'):  # a dict that Python printed, within a JSON string
            yield from _bracketed_objects(text, text.rfind('"', 0, token.end() - 1) + 1, token.end() - 1)
        if token["value"] == "true":
            stack[-1].fields[token["key"]] = token.span("value")
        elif token["value"]:
            stack[-1].fields[token["key"]] = token.start("value") + 1, token.end("value") - 1
        elif token["key"]:
            key, key_end = token["key"], token.end()
        elif token["open"]:
            child = _Object(key if token.start() == key_end else "", token["open"])
            stack[-1].children.append(child)
            stack.append(child)
        elif token["close"] == "}" and len(stack) == 1:
            yield stack.pop()
            stack.append(_Object())
        elif token["close"] and stack[-1].opening == _BRACKETS[token["close"]]:
            yield stack.pop()
    yield from stack[1:]


def _yaml_mappings(text: str, start: int, end: int) -> Iterator[_Object]:
    stack: list[_Object] = []
    key, done = "", start
    for line in compiled(_YAML_FIELD).finditer(text, start, end):
        if line.start() < done:
            continue
        indent = len(line["indent"])
        if "\n---" in text[done : line.start()]:  # the next document
            yield from stack
            stack = []
        while stack and (int(stack[-1].opening) > indent or (line["item"] and stack[-1].opening == indent)):
            yield stack.pop()
        if not stack or stack[-1].opening != indent:
            child = _Object("" if line["item"] else key, indent)
            if stack:
                stack[-1].children.append(child)
            stack.append(child)
        key, done = line["key"], line.end()
        if line["value"]:
            span = _yaml_value(text, line.start("value"), line.end(), indent)
            stack[-1].fields[key] = span
            done = max(done, span[1])
    yield from stack


def _yaml_value(text: str, start: int, end: int, indent: int) -> Span:
    block = compiled(rf"[|>][+-]?\r?\n {{{indent + 1},}}+([^\n]*+(?:\n {{{indent + 1}}}[^\n]*+)*+)").match(text, start)
    if block:
        return block.span(1)
    value = text[start:end].partition(" #")[0].rstrip()
    if value.endswith((",", ";", "{", "(")):  # code
        return start, start
    return quoted(text, start) or (start, start + len(value))
