"""Names settings and their values as the pages show them."""

from memlab.i18n import tr, translatable

_SETTINGS = {
    "enabled": translatable("Memory"),
    "inject": translatable("Automatic recall"),
    "limit": translatable("Hits per packet"),
    "mode": translatable("Archive old tool output"),
    "planfirst": translatable("Plan first"),
    "tools": translatable("Tools for the model"),
    "language": translatable("Language"),
    "deadline_ms": translatable("Hook deadline (ms)"),
    "adopt_allow": translatable("Allow copies"),
    "share": translatable("Share within the project"),
    "private": translatable("Private"),
    "persona": translatable("Persona"),
    "repo_files": translatable("Trust .memlab.toml"),
    "folders": translatable("Folder names"),
    "redact_patterns": translatable("Your patterns for secrets"),
    "never_store": translatable("Never stored"),
    "t2": translatable("Search by meaning"),
    "t2_model": translatable("Model for search by meaning"),
    "t2_server": translatable("Server for search by meaning"),
}
_CHOICES = {
    "turn": translatable("By turn"),
    "step": translatable("By step"),
    "recall-only": translatable("Recall only"),
    "auto": translatable("Automatic"),
}
_LANGUAGES = {"en": "English", "zh": "中文"}  # each in itself


def setting_label(key: str) -> str:
    return tr(_SETTINGS[key]) if key in _SETTINGS else key


def value_label(value: object) -> str:
    if value is True:
        return tr("On")
    if value is False:
        return tr("Off")
    if not value:
        return tr("Not set")
    word = str(value)
    return tr(_CHOICES[word]) if word in _CHOICES else _LANGUAGES.get(word, word)
