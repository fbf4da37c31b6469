"""One table of rules for each language, in the names of its tree-sitter grammar's nodes and fields."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from memlab.code import imports
from memlab.code.facts import Import


class Language(NamedTuple):
    family: str  # files of one family can use each other's definitions
    grammar: str
    definitions: Mapping[str, str]  # node -> the field with its name. Those inside a function are left out
    owners: Mapping[str, str]  # a node whose definitions are members -> the field with its name
    functions: tuple[str, ...]
    variables: Mapping[str, str]  # a node that declares a local variable -> the field with its name
    members: Mapping[str, tuple[str, str]]  # `a.b` -> the fields of a and b; empty for the first and last child
    names: tuple[str, ...]  # the nodes that are a use
    imports: tuple[Mapping[str, Any], ...]  # ast-grep rules
    read_import: Callable[[str], Iterator[Import]]
    labels: Mapping[str, tuple[str, str]] = {}  # `T(a=1)` -> the field of a, and its grandparent's field of T
    unpacked: tuple[str, ...] = ()  # the nodes that name a member without its object, as a in `{a} = b`
    remarks: tuple[str, ...] = ("comment",)  # the nodes that are no part of a signature
    selves: tuple[str, ...] = ("this",)  # what a method calls its own object or type
    constructor: str = ""
    bare_members: bool = False  # a member can be named without its object


def _named(*kinds: str) -> dict[str, str]:
    return dict.fromkeys(kinds, "name")


def _kinds(*kinds: str) -> tuple[dict[str, Any], ...]:
    return tuple({"kind": kind} for kind in kinds)


PYTHON = Language(
    family="python",
    grammar="python",
    definitions=_named("function_definition", "class_definition")
    | {"assignment": "left", "type_alias_statement": "left"},
    owners=_named("class_definition"),
    functions=("function_definition", "lambda"),
    variables=_named("default_parameter", "typed_default_parameter")
    | dict.fromkeys(["assignment", "for_statement", "for_in_clause"], "left")
    | dict.fromkeys(["parameters", "lambda_parameters", "typed_parameter", "as_pattern_target"], ""),
    members={"attribute": ("object", "attribute")},
    names=("identifier",),
    imports=_kinds("import_statement", "import_from_statement"),
    read_import=imports.python,
    labels={"keyword_argument": ("name", "function")},
    selves=("self", "cls"),
    constructor="__init__",
)

_SCRIPT_FUNCTIONS = ("function_declaration", "generator_function_declaration", "method_definition")
JAVASCRIPT = Language(
    family="script",
    grammar="javascript",
    definitions=_named(*_SCRIPT_FUNCTIONS, "class_declaration", "variable_declarator")
    | {"field_definition": "property", "assignment_expression": "left"},
    owners=_named("class_declaration", "class", "variable_declarator"),
    functions=(*_SCRIPT_FUNCTIONS, "function_expression", "generator_function", "arrow_function"),
    variables={"variable_declarator": "name", "formal_parameters": "", "arrow_function": "parameter"},
    members={"member_expression": ("object", "property")},
    names=("identifier", "shorthand_property_identifier"),
    imports=(
        {"kind": "import_statement"},
        {"kind": "export_statement", "regex": r"^export\s*(type\s*)?[{*]|^export\s+default\s"},
        {"kind": "variable_declarator", "regex": r"""^[^=]+=\s*(require|await import)\(['"][^)]+\)(\.[\w$]+)?$"""},
        {"kind": "assignment_expression", "regex": r"^module\.exports\s*=\s*[\w$]"},
    ),
    read_import=imports.script,
    unpacked=("shorthand_property_identifier_pattern",),
    remarks=("comment", "decorator"),
    constructor="constructor",
)

_TYPES = _named("abstract_class_declaration", "interface_declaration", "enum_declaration", "type_alias_declaration")
TYPESCRIPT = JAVASCRIPT._replace(
    grammar="typescript",
    definitions=_TYPES
    | _named(*_SCRIPT_FUNCTIONS, "class_declaration", "variable_declarator", "function_signature")
    | _named("public_field_definition", "method_signature", "abstract_method_signature", "property_signature"),
    owners={**JAVASCRIPT.owners, **_TYPES},
    functions=(*JAVASCRIPT.functions, "function_signature", "method_signature", "function_type"),
    variables={**JAVASCRIPT.variables, "required_parameter": "pattern", "optional_parameter": "pattern"},
    members={**JAVASCRIPT.members, "nested_type_identifier": ("module", "name")},
    names=(*JAVASCRIPT.names, "type_identifier"),
)

GO = Language(
    family="go",
    grammar="go",
    definitions=_named("function_declaration", "method_declaration", "method_elem", "field_declaration")
    | _named("type_spec", "type_alias", "const_spec", "var_spec"),
    owners=_named("type_spec", "var_spec"),
    functions=("function_declaration", "method_declaration", "method_elem", "func_literal", "function_type"),
    variables=_named("parameter_declaration", "variadic_parameter_declaration", "var_spec", "const_spec", "type_spec")
    | dict.fromkeys(["short_var_declaration", "range_clause"], "left"),
    members={"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")},
    names=("identifier", "type_identifier"),
    imports=_kinds("import_spec"),
    read_import=imports.go,
    labels={"keyed_element": ("key", "type")},
    selves=(),
)

_RUST_TYPES = _named("struct_item", "enum_item", "union_item", "trait_item")
RUST = Language(
    family="rust",
    grammar="rust",
    definitions=_RUST_TYPES
    | _named("function_item", "function_signature_item", "type_item", "const_item", "static_item")
    | _named("macro_definition", "field_declaration", "enum_variant"),
    owners=_RUST_TYPES | {"impl_item": "type", "enum_variant": "name"},
    functions=("function_item", "function_signature_item", "closure_expression"),
    variables=dict.fromkeys(["parameter", "let_declaration", "for_expression"], "pattern") | {"closure_parameters": ""},
    members={"field_expression": ("value", "field")}
    | dict.fromkeys(["scoped_identifier", "scoped_type_identifier"], ("path", "name")),
    names=("identifier", "type_identifier"),
    imports=_kinds("use_declaration"),
    read_import=imports.rust,
    labels={"field_initializer": ("field", "name")},
    remarks=("line_comment", "block_comment", "attribute_item"),
    selves=("self", "Self"),
    bare_members=True,  # the grammar leaves the arguments of a macro as loose words
)

_JAVA_TYPES = _named(*(f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type")))
JAVA = Language(
    family="java",
    grammar="java",
    definitions=_JAVA_TYPES
    | _named("method_declaration", "constructor_declaration", "enum_constant", "variable_declarator"),
    owners=_JAVA_TYPES,
    functions=("method_declaration", "constructor_declaration", "lambda_expression", "static_initializer"),
    variables=_named("formal_parameter", "variable_declarator", "enhanced_for_statement", "resource"),
    members={"method_invocation": ("object", "name"), "field_access": ("object", "field")}
    | dict.fromkeys(["scoped_type_identifier", "method_reference"], ("", "")),
    names=("identifier", "type_identifier"),
    imports=_kinds("import_declaration"),
    read_import=imports.java,
    remarks=("line_comment", "block_comment", "annotation", "marker_annotation"),
    bare_members=True,
)

_BY_SUFFIX = {
    **dict.fromkeys([".py", ".pyi"], PYTHON),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], JAVASCRIPT),
    **dict.fromkeys([".ts", ".mts", ".cts"], TYPESCRIPT),
    ".tsx": TYPESCRIPT._replace(grammar="tsx"),
    ".go": GO,
    ".rs": RUST,
    ".java": JAVA,
}
MANIFESTS = ("go.mod", "Cargo.toml")  # they give the name by which a folder is imported


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])


def is_code(path: str) -> bool:
    """Tell whether the graph reads this file."""
    return language_of(path) is not None or posixpath.basename(path) in MANIFESTS
