"""The one exception that memlab raises on purpose."""


class MemlabError(Exception):
    """A failure with a stable `code` for programs and a sentence for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
