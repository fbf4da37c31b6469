"""For hosts that write an attached file into the text of the user's prompt."""

import re

_ATTACHED = re.compile(r'^<file name="([^"\n]*)">.*?</file>$', re.MULTILINE | re.DOTALL)


def without_attachments(prompt: str) -> str:
    """Leave only the name of each file, since its content is not the user's words."""
    end = prompt.rfind("</file>") + len("</file>")  # an opening tag after it would be searched to the end in vain
    return _ATTACHED.sub(r"@\1", prompt[:end]) + prompt[end:]
