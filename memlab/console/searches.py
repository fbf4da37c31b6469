"""Remembers what was searched for under short keys, so that an address can name a search without holding its words."""

import hashlib
import secrets
import threading

_MOST = 5000


class Searches:
    """Lives in the console's memory only. The keys mean nothing to another run."""

    def __init__(self) -> None:
        self._salt = secrets.token_bytes(16)
        self._words: dict[str, str] = {}  # least recently used first
        self._mutex = threading.Lock()

    def key(self, words: str) -> str:
        if not words:
            return ""
        key = hashlib.blake2s(words.encode(errors="replace"), key=self._salt, digest_size=6).hexdigest()
        with self._mutex:
            self._words.pop(key, None)
            self._words[key] = words
            if len(self._words) > _MOST:
                del self._words[next(iter(self._words))]
        return key

    def words(self, key: str) -> str:
        return self._words.get(key, "")

    def clear(self) -> None:
        with self._mutex:
            self._words.clear()
