"""What is known of one source file."""

from typing import NamedTuple

UNKNOWN = "?"  # the qualifier of a member of something whose type is not written down
EVERYTHING = "*"  # the alias of a wildcard import
DEFAULT = "default"  # the name of a JavaScript module's default export


class Definition(NamedTuple):
    name: str
    owner: str  # the class or type that it is a member of; empty at the top level
    line: int
    signature: str  # without the body or the value


class Import(NamedTuple):
    module: str  # as it is written; empty if `path` starts in the importing file
    path: str  # the dotted names within the module; empty for the module itself
    alias: str  # what the importing file calls it
    line: int = 0


class Use(NamedTuple):
    name: str
    qualifier: str  # the dotted names before it, with a variable replaced by its type; empty for a bare name
    line: int  # of the first such use


class Facts(NamedTuple):
    definitions: list[Definition]
    imports: list[Import]
    uses: list[Use]
    package: str = ""  # that which a Java file, a go.mod or a Cargo.toml declares
    is_whole: bool = True  # the grammar could read all of it


class Symbol(NamedTuple):
    """A definition and where it is, or was."""

    file: str
    package: str
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return ".".join(filter(None, [self.owner, self.name]))
