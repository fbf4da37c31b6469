"""For hosts whose terminal reads a hook's words as Markdown, and would show `*a*` as a."""

import re


def code_block(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
