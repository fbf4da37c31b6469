"""Every setting: the one schema behind the files, the commands, `status`, the docs and the hosts' forms."""

# ruff: noqa: RUF009

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import from_english, tr, translatable

Scope = Literal["global", "project", "conversation"]
ALL_SCOPES: tuple[Scope, ...] = ("global", "project", "conversation")
MODES = {"turn": "按轮归档", "step": "按步归档", "recall-only": "仅回注"}
LANGUAGES = {"auto": "自动", "en": "英文", "zh": "中文"}
_SWITCH = {"on": True, "true": True, "off": False, "false": False}
_NOT_IN_SCOPE = {
    "global": translatable("{key} is not a global setting."),
    "project": translatable("{key} is not a project setting."),
    "conversation": translatable("{key} is not a conversation setting."),
}


class Setting(NamedTuple):
    default: Any
    help: str
    scopes: tuple[Scope, ...] = ("global",)
    choices: range | Mapping[str, str] | None = None  # numbers, or names with their Chinese spelling
    safe: Any = None  # holds in place of a value that cannot be read, where the default could do harm
    protects: bool = False  # it keeps things off the disk, so a mistake in it pauses memory
    check_item: Callable[[str, str], None] | None = None  # raises for an item that a list must not hold
    consent: Mapping[Scope, str] = {}  # what to ask before turning it on, by whichever command
    harmless: bool = False  # the model may propose a value: none touches privacy, or keeps the user's rules from it

    @property
    def type(self) -> Any:
        return int if isinstance(self.choices, range) else type(self.default)

    @property
    def allowed(self) -> str:
        if isinstance(self.choices, range):
            return tr("a whole number from {least} to {most}", least=self.choices[0], most=self.choices[-1])
        if self.choices:
            return tr("one of {choices}", choices=", ".join(self.choices))
        return {bool: tr("true or false"), str: tr("text"), dict: tr("a table"), list: tr("a list of texts")}[self.type]

    def check(self, key: str, value: object) -> Any:
        """Check a value as a file or a form gives it. Nothing is coerced but a name's spelling."""
        if isinstance(value, str) and isinstance(self.choices, Mapping):
            value = {chinese: name for name, chinese in self.choices.items()}.get(value, value.strip().lower())
        if isinstance(value, list) and not all(isinstance(item, str) for item in value):
            raise MemlabError("bad_value", tr("{key} must be {allowed}.", key=key, allowed=self.allowed))
        if isinstance(value, list) and self.check_item:
            for number, item in enumerate(value, 1):
                self.check_item(f"{key} #{number}", item)
        if type(value) is self.type and (self.choices is None or value in self.choices):
            return value
        message = tr("{key} must be {allowed}, not {value}.", key=key, allowed=self.allowed, value=f"{value!r:.60}")
        raise MemlabError("bad_value", message)

    def parse(self, key: str, word: str) -> Any:
        """Read a value as a person types it."""
        if self.type is bool:
            return self.check(key, _SWITCH.get(word.lower(), word))
        if self.type is int and word.isdecimal() and len(word) < 10:
            return self.check(key, int(word))
        return self.check(key, word)


def _check_pattern(place: str, pattern: str) -> None:
    """The message does not quote the pattern, which may spell out a secret."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        message = tr("{place} is not a regular expression: {cause}.", place=place, cause=error)
        raise MemlabError("bad_value", message) from None


def _check_path(place: str, path: str) -> None:
    if not path.strip(" ./\\") or path.startswith("!"):
        message = tr("{place} must name a file or a folder, as in .env, *.pem or ~/.ssh.", place=place)
        raise MemlabError("bad_value", message)


def _setting(default: Any, help: str, *more: Any, **named: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"setting": Setting(default, help, *more, **named)})


@dataclass(frozen=True)
class Settings:
    """The values in force for one conversation."""

    enabled: bool = _setting(
        True, translatable("Record and recall. What is said while off is never stored."), ALL_SCOPES, safe=False
    )
    inject: bool = _setting(
        True, translatable("Add a packet to the human's turn automatically."), ALL_SCOPES, safe=False
    )
    limit: int | None = _setting(
        None,
        translatable("The most hits in one packet. Unset: as many as fit."),
        ALL_SCOPES,
        range(1, 21),
        harmless=True,
    )
    mode: str = _setting(
        "turn",
        translatable("When old tool results become receipts."),
        ALL_SCOPES,
        MODES,
        safe="recall-only",
        harmless=True,
    )
    planfirst: bool = _setting(False, translatable("Pause archiving and recall until a plan is approved."), ALL_SCOPES)
    tools: bool = _setting(
        True, translatable("Offer the memory tools to the model. Takes effect when the host restarts.")
    )
    language: str = _setting(
        "auto",
        translatable("The language of what you read. auto follows the host, then the locale."),
        choices=LANGUAGES,
        harmless=True,
    )
    deadline_ms: int = _setting(1000, translatable("How long a host waits for a hook."), choices=range(100, 25_001))
    adopt_allow: bool = _setting(
        False,
        translatable("Let another conversation copy this one."),
        ("conversation",),
        safe=False,
        consent={"conversation": translatable("Let other conversations copy all of this one?")},
    )
    share: bool = _setting(
        False,
        translatable("Recall across the conversations of a project."),
        ("global", "project"),
        safe=False,
        consent={
            "global": translatable("Let the conversations of each project, in any host, recall what the others hold?"),
            "project": translatable(
                "Let every conversation of this project, in any host, recall what the others hold?"
            ),
        },
    )
    private: bool = _setting(
        False, translatable("Keep this conversation out of sharing."), ("conversation",), safe=True
    )
    persona: bool = _setting(
        False,
        translatable(
            "Let the model keep a text on how to work with you, and propose rules and settings. Restart the host."
        ),
        ("global", "project"),
        safe=False,
        consent={
            "global": translatable(
                "Let the model write a short text about you, which then goes to your conversations in every project?"
            )
        },
    )
    repo_files: bool = _setting(
        False,
        translatable("Let a repository's .memlab.toml name its bank."),
        safe=False,
        consent={"global": translatable("Let any repository's .memlab.toml choose the memory that it shares?")},
    )
    folders: dict[str, str] = _setting({}, translatable("Your own bank name for a folder and all below it."))
    redact_patterns: list[str] = _setting(
        [], translatable("Your own regular expressions for secrets to mask."), protects=True, check_item=_check_pattern
    )
    never_store: list[str] = _setting(
        [], translatable("Files and folders whose content is never stored."), protects=True, check_item=_check_path
    )
    t2: bool = _setting(False, translatable("Use the second retriever."), ALL_SCOPES, safe=False)
    t2_model: str = _setting("", translatable("A Hugging Face model or a folder for the shipped second retriever."))
    t2_server: dict[str, Any] = _setting({}, translatable("Another MCP server to use as the second retriever."))

    sources: Mapping[str, str] = field(default_factory=dict)  # where each value that is not a default comes from
    mistakes: tuple[str, ...] = ()  # in the files, as English sentences
    held: bool = False  # off only because a file cannot be read, which is not the user's wish never to store
    project_off: bool = False  # its project, or the one that the agent has gone into, is switched off
    run_switch: str = ""  # what forbids this run to write, such as MEMLAB=off

    def entry(self, key: str) -> dict[str, Any]:
        """Return a key's value and source for showing. Hosts log what a command prints, so no secret is in it."""
        value = getattr(self, key)
        if key == "t2_server" and value:
            value = sorted(value)
        elif key == "redact_patterns":
            value = ["…"] * len(value)
        return {"value": value, "source": self.sources.get(key, "default")}

    @property
    def problems(self) -> tuple[str, ...]:
        """The mistakes in the files, in the user's language."""
        return tuple(map(from_english, self.mistakes))

    @property
    def no_store(self) -> bool:
        """Whether it recalls but writes nothing."""
        return self.enabled and bool(self.run_switch)

    @property
    def records(self) -> bool:
        return self.enabled and not self.no_store


SCHEMA: dict[str, Setting] = {one.name: one.metadata["setting"] for one in fields(Settings) if one.metadata}


def keys(scope: Scope) -> list[str]:
    return [key for key, setting in SCHEMA.items() if scope in setting.scopes]


def normal_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def nearest(word: str, choices: list[str]) -> str | None:
    """Find the choice that a mistyped word most likely meant."""
    from rapidfuzz import distance, process

    found = process.extractOne(word, choices, scorer=distance.OSA.normalized_similarity, score_cutoff=0.5)
    return found[0] if found else None


def setting_for(key: str, scope: Scope) -> Setting:
    if key in keys(scope):
        return SCHEMA[key]
    sentences = [tr(_NOT_IN_SCOPE[scope], key=f"{key!r:.60}")]
    guess = nearest(key, keys(scope))
    if key in keys("global"):
        sentences.append(tr("`config set {key} <value>` sets it for every conversation.", key=key))
    elif guess:
        sentences.append(tr("Did you mean {guess}?", guess=guess))
    sentences.append(tr("Keys: {keys}.", keys=", ".join(keys(scope))))
    raise MemlabError("unknown_setting", " ".join(sentences))
