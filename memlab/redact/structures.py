"""Finds the secrets that a structure gives away: a column's header, or another field of the same object."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memlab.redact.harmless import is_constant, is_label
from memlab.redact.looks import is_common_word, is_guessable, looks_secret
from memlab.redact.names import PASSWORDS, Needs, has_non_ascii_password, needs_of, word_set
from memlab.redact.syntax import quoted
from memlab.redact.view import Span, View, compiled

# A field that may hold a secret, with a literal value: `"Value": "`, `value="`, YAML's `value: `, or `"text": "`.
_VALUE_FIELDS = (
    rb"""value(?:["']?[ ]?[:=][ ]?["']|(?<=\svalue)[ ]*+:[ ]\S++\r?(?:\n|\Z)|[ ]++=[ ]")""",
    rb"""xt(?<=text)["']?:[ ]?["']""",
)
# For each of these, words of which one must stand near it before its object is worth parsing.
_SIGNS = (
    (b"pass", b"secret", b"secure", b"sensitive", b"token", b"key", b"masked", b"concealed"),
    (b"element", b"selector", b"locator", b'target"', b'field"'),
)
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

# The rest of a header's line after the stem of a name: only names and delimiters, and then a row.
_REST_OF_HEADER = (
    rb"""[\w-]{0,24}+(?:[ ]\w++)?"?(?=[ ]*+[,;\t|?\r\n]|[ ][ ])[\w "',;|\t.?/()-]{0,400}+(?<!,)\r?(?=\n|\Z)"""
)
_INSERTED_COLUMNS = rb"""[\w`", ]{0,400}+\)\s*+values\s*+(?=\()"""  # the same in SQL's INSERT
_SQL_ROW = r"\s*+,?\s*+\(((?:'[^'\n]*+'|\([^()\n]*+\)|[^()'\n])*+)\)"
_SQL_VALUE = r"\s*+((?:'[^'\n]*+'|\([^()\n]*+\)|[^,])++)"
_ACCOUNT_TITLES = word_set("user username login email account")
_HEADER_CELL = r"[^\W\d][\w ./()-]{0,40}|#|"
_RULER = r"[-+=|:─┼├┤ ]{3,}+\r?"
_DELIMITERS = ("|", "│", "\t", ",", ";", "  ")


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
    for pattern, signs in zip(_VALUE_FIELDS, _SIGNS, strict=True):
        for found in view.find(pattern):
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
            needs = _needs_of_title(compiled(_FORM_WORDS).sub("", name[:200]))
            if needs is not None and looks_secret(value, needs) and value != name and not is_label(name, value):
                if not is_common_word(value) and not is_constant(value) and "PRIVATE KEY" not in value:
                    yield fields[key]
                break


def _is_marked_secret(values: dict[str, str]) -> bool:
    if values.get("type") in ("SecureString", "CONCEALED") or ".vault.azure.net/secrets/" in values.get("id", ""):
        return True
    return any(values.get(key) == "true" for key in _FLAG_KEYS)


def _needs_of_title(title: str) -> Needs | None:
    """Judge a name that may be a path, a selector or a few words."""
    if title.count(" ") > 3:
        return None
    if has_non_ascii_password(title):
        return Needs.ANYTHING
    if title.lower() in ("key", "keys"):
        return Needs.LONG_RANDOM_NO_HASH
    return needs_of(title)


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
        stretches.append((start, line_end if line_end >= 0 else offset + _SECRET_REACH))
    for start, end in stretches:
        yield from _bracketed_objects(text, start, end)
        yield from _yaml_mappings(text, start, end)


def _bracketed_objects(text: str, start: int, end: int) -> Iterator[_Object]:
    """Parse leniently, since the text may begin or end inside an object."""
    stack = [_Object()]
    key, key_end = "", 0  # of the latest field whose value is an object
    for token in compiled(_TOKEN).finditer(text, start, end):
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


def columns(view: View, stems: list[int]) -> Iterator[Span]:
    """Find the cells under a header such as `password`, in CSV, TSV, Markdown and the tables that programs print."""
    text, done = view.text, 0
    rest_of_header = compiled(_REST_OF_HEADER).match
    headers = [(stem, rest_of_header(view.lower, stem)) for stem in sorted(stems)]
    for stem, rest in headers:
        if rest and stem >= done:
            done = rest.end()
            start = text.rfind("\n", max(0, stem - 400), stem) + 1
            if start:
                for span in _column_values(text, start, rest.end()):
                    done = span[1]
                    yield span


def inserted_rows(view: View, stems: list[int]) -> Iterator[Span]:
    """Read `INSERT INTO users (name, password) VALUES ('ann', '...')`."""
    text, done = view.text, 0
    rest_of_columns = compiled(_INSERTED_COLUMNS).match
    for stem in sorted(stems):
        rest = rest_of_columns(view.lower, stem)
        if not rest or stem < done:
            continue
        done = rest.end()
        titles = text[max(0, stem - 400) : done].rpartition("(")[2].partition(")")[0].split(",")
        row = compiled(_SQL_ROW).match(text, done)
        while row:
            for title, value in zip(titles, compiled(_SQL_VALUE).finditer(text, *row.span(1)), strict=False):
                needs, span = _needs_of_title(title.strip()), quoted(text, value.start(1))
                if needs is not None and span and _is_secret_cell(text[span[0] : span[1]], needs, may_describe=False):
                    yield span
            done = row.end()
            row = compiled(_SQL_ROW).match(text, done)


def _column_values(text: str, start: int, end: int) -> Iterator[Span]:
    header = text[start:end].strip()
    delimiter = next((delimiter for delimiter in _DELIMITERS if delimiter in header), None)
    if not delimiter:
        return
    titles = [text[left:right] for left, right in _cells(text, start, end, delimiter)]
    is_pair = len(titles) == 2 and delimiter in ",;" and " " not in header
    if is_pair and _needs_of_title(titles[0]) == Needs.ANYTHING and is_guessable(titles[1]):
        yield _cells(text, start, end, delimiter)[1]  # no header, but a name and its value
        return
    if len(titles) < 2 or not all(compiled(_HEADER_CELL).fullmatch(title) for title in titles):
        return
    has_ruler = compiled(_RULER + "\n").match(text, end + 1) is not None
    if delimiter in "|│" and not has_ruler and " " in header:  # a row of a Markdown table
        return
    # Lists in code have blanks after their commas, and `password,...` may as well be a name and its value.
    has_other_title = needs_of(titles[0]) is None or titles[1].lower() in _ACCOUNT_TITLES
    surely_table = has_ruler or (delimiter != "  " and ", " not in header and has_other_title)
    wanted = {}
    for index, title in enumerate(titles):
        needs = _needs_of_title(title)
        if needs is not None:
            is_password = title.lower().endswith((*PASSWORDS, "pwd")) or not title.isascii()
            wanted[index - len(titles)] = needs if surely_table and is_password else max(needs, Needs.ODD)
    for line in compiled(r"\n([^\n]*+)").finditer(text, end) if wanted else ():
        if compiled(_RULER).fullmatch(line[1]):
            continue
        cells = _cells(text, *line.span(1), delimiter)
        # Columns are counted from the right, since a first column of numbers reads as line numbers and is gone.
        if len(cells) != len(titles) and not (delimiter in "|│\t" and len(cells) == len(titles) - 1 and line[1]):
            return
        for index, needs in wanted.items():
            if -index <= len(cells) and _is_secret_cell(text[cells[index][0] : cells[index][1]], needs, has_ruler):
                yield cells[index]


def _cells(text: str, start: int, end: int, delimiter: str) -> list[Span]:
    """Split a line into cells, without their padding and quotes."""
    if delimiter == "  ":
        return [cell.span() for cell in compiled(r"\S++(?: \S++)*+").finditer(text, start, end)]
    if delimiter in "|│":
        line = text[start:end]
        start, end = start + len(line) - len(line.lstrip(" " + delimiter)), start + len(line.rstrip())
        if text.endswith(delimiter, start, end):
            end -= 1
    cell = compiled(
        rf' *+(?:"((?:[^"\n]|"")*+)"|`([^`\n]*+)`|((?: *+[^{delimiter} \r\n]++)*+))[ \r]*+(?:([{delimiter}])|\Z)'
    )
    cells: list[Span] = []
    while True:
        found = cell.match(text, start, end)
        if not found:
            return cells
        cells.append(max(found.span(1), found.span(2), found.span(3)))  # the others are (-1, -1)
        if not found[4]:
            return cells
        start = found.end()


def _is_secret_cell(value: str, needs: Needs, may_describe: bool) -> bool:
    if is_common_word(value) or is_constant(value) or (may_describe and " " in value):
        return False
    return looks_secret(value, needs)
