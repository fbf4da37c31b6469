"""Answers `/memory-lab`, which reaches the hooks as a prompt.

`BeforeAgent` can only refuse a prompt, and Gemini CLI shows that as a warning. `BeforeModel` can answer in the model's
place, but by then the prompt is in the history, and with the model `auto` another model has seen it.
"""

from pathlib import Path

from host_adapters.common.jsonl import Rows
from host_adapters.common.replies import block
from host_adapters.common.values import Json, as_object, text_field
from host_adapters.gemini import messages
from host_adapters.gemini.run import Run
from memlab import command_in, tr


def may_pass(prompt: str, run: Run) -> bool:
    """Whether a command can wait for `BeforeModel`.

    A headless run ends with it, and a resume leaves out prompts that begin with a slash. The chat file does keep it,
    so it must not hold words that the user wants forgotten, or a setting's value.
    """
    words = (command_in(prompt) or "status").lower().split()
    is_harmless = words[0] == "recall" or (len(words) <= 2 and words[0] != "forget")
    return prompt.startswith("/") and is_harmless and run.is_headless and not run.routes_prompts


def waiting_in(payload: Json) -> str | None:
    """Return the command that a `BeforeModel` hook is about. Only the chat file tells a prompt from text around it."""
    sent = as_object(payload.get("llm_request")).get("messages") or [{}]
    if "/memory-lab" not in (text_field(as_object(sent[-1]), "content") or "").lower():
        return None
    last: Json = {}
    for row in Rows(Path(payload["transcript_path"])):
        if row.get("type") in ("user", "gemini"):
            last = row
    if last.get("type") != "user":
        return None
    return command_in(messages.text_of(last["content"]))


def refusal(answer: str) -> str:
    return block("BeforeAgent", messages.verbatim(answer), decision="deny")


def in_place_of_model(answer: str) -> str:
    response = {"candidates": [{"content": {"role": "model", "parts": [answer]}}]}
    return block("BeforeModel", tr("memlab answers this command itself."), decision="deny", llm_response=response)
