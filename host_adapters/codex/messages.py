"""What Codex's messages and tool results say, without the text that Codex puts around them."""

import re
from contextlib import suppress

from host_adapters.common import skipped
from host_adapters.common.values import Json, as_object, as_text, parse_json

# The editor and the desktop app put open tabs, selections and attachments under headings before the request.
_EDITOR_CONTEXT = re.compile(r"\s*# .*?^## My request(?: for Codex)?:\s*", re.DOTALL | re.MULTILINE)
_HOST_TAGS = (
    "environment_context|user_instructions|turn_aborted|subagent_notification|user_action|hook_prompt|heartbeat"
    "|goal_context|codex_internal_context|recommended_plugins|skill|permissions instructions"
)
_HOST_TEXT = re.compile(
    rf"<({_HOST_TAGS})(?: [^>]*)?>.*</\1>\Z|# AGENTS\.md instructions\b.*</INSTRUCTIONS>\Z|</?image(?: name=[^>]*)?>\Z"
    r"|Warning: (?:apply_patch was requested via|The maximum number of unified exec)",
    re.DOTALL,
)
_SUMMARIES = ("Another language model started to solve this problem", "You were originally given instructions from")
_FAILED = re.compile(r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) -?[1-9]")


def text_of(content: str | list[Json], between: str = "") -> str:
    if isinstance(content, str):
        return content
    return between.join(part["text"] for part in content if "text" in part)


def without_editor_context(prompt: str) -> str:
    context = _EDITOR_CONTEXT.match(prompt)
    if context:
        return prompt[context.end() :]
    return prompt


def written_by_host(text: str) -> str | None:
    """Return the kind of a text that Codex has written in the user's name, or None for the user's own."""
    text = text.strip()
    if _HOST_TEXT.match(text):
        return skipped.HOST_TEXT
    if text.startswith(_SUMMARIES):
        return skipped.SUMMARY
    if text.startswith("<user_shell_command>"):
        return skipped.LOCAL_COMMAND
    return None


def command_output(output: str, exit_code: int | None) -> str:
    if exit_code:
        return f"{output.rstrip()}\nProcess exited with code {exit_code}".lstrip("\n")
    return output


def result_of(output: str | list[Json] | Json) -> tuple[str, bool]:
    """Return a tool's result, and whether it is a failure. Older versions wrap it in an object, or in its JSON."""
    if not isinstance(output, str | list):
        text, failed = result_of(output.get("content") or as_text(output))
        return text, failed or output.get("success") is False
    text = text_of(output, "\n")
    if text.startswith("{") and '"metadata"' in text:
        with suppress(ValueError):
            wrapper = parse_json(text)
            exit_code = as_object(wrapper.get("metadata")).get("exit_code")
            if isinstance(wrapper.get("output"), str) and exit_code is not None:
                return command_output(wrapper["output"], exit_code), bool(exit_code)
    return text, bool(_FAILED.match(text))
