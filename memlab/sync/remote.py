"""Reads and writes the objects of a bucket or a folder, and explains what goes wrong with it."""

import configparser
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import LocalStore, ObjectStore, from_url

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.redact import redact
from memlab.sync.last_run import RemoteError

# For each scheme, the options that a URL may carry, with the variables that supply them at setup.
_S3 = {
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
}
_AZURE = {"endpoint": ("AZURE_STORAGE_ENDPOINT",), "account_name": ("AZURE_STORAGE_ACCOUNT_NAME",)}
_OPTIONS: dict[str, Mapping[str, Sequence[str]]] = {"s3": _S3, "gs": {}, "az": _AZURE}
_RETRY: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=30)}
_NO_BUCKET = re.compile(r"NoSuchBucket|ContainerNotFound|bucket does not exist")
_REFUSED = re.compile(r"\b(?:401 Unauthorized|403 Forbidden)")


def normal_url(written: str, folder: Path) -> str:
    """Check what the user typed, and return what is saved. A relative path starts at `folder`."""
    if "://" not in written:
        return str((folder / Path(written).expanduser()).resolve())
    parts = urlsplit(written)
    if parts.scheme == "file" and parts.netloc in ("", "localhost"):
        from urllib.request import url2pathname  # it loads an HTTP client, which each sync would wait for

        return str(Path(url2pathname(parts.path)).resolve())
    if parts.scheme not in _OPTIONS or not parts.netloc:
        message = tr("A remote is s3://BUCKET/PATH, gs://BUCKET/PATH, az://CONTAINER/PATH or a folder.")
        raise MemlabError("bad_remote", message)
    allowed = _OPTIONS[parts.scheme]
    options = dict(parse_qsl(parts.query))
    for name, variables in allowed.items():  # a host may start memlab without them
        options.setdefault(name, next(filter(None, map(os.environ.get, variables)), ""))
    if "@" in parts.netloc or re.search(r"[@?]", options.get("endpoint", "")) or options.keys() - allowed.keys():
        message = tr(
            "A remote's URL takes only the options endpoint, region (s3) and account_name (az). "
            "Credentials are never stored: give them as the provider's own tools expect them."
        )
        raise MemlabError("bad_remote", message)
    query = urlencode({name: value for name, value in sorted(options.items()) if value}, safe=":/")
    return parts._replace(path=parts.path.rstrip("/"), query=query, fragment="").geturl()


def folder_of(url: str) -> Path | None:
    """Return the folder that a saved URL names, or None for a bucket."""
    if "://" in url:
        return None
    return Path(url)


class Remote:
    def __init__(self, url: str) -> None:
        self.url = url
        self.traffic: Counter[str] = Counter()  # among its requests, a long listing counts as one
        self._folder = folder_of(url)
        if self._folder and not self._folder.is_dir():
            raise RemoteError("no_remote", tr("The folder {path} does not exist. Is its drive mounted?", path=url))
        with self._explained():
            self._store = LocalStore(self._folder) if self._folder else _bucket(url)

    def names(self, prefix: str) -> list[str]:
        with self._request():
            return [found["path"] for found in self._store.list(prefix).collect()]

    def get(self, name: str) -> bytes | None:
        with self._request(), suppress(FileNotFoundError):
            content = bytes(self._store.get(name).bytes())
            self.traffic["bytes_received"] += len(content)
            return content
        return None

    def put(self, name: str, content: bytes) -> None:
        with self._request():  # in one piece, as the parts of a broken upload would stay where no listing shows them
            self._store.put(name, content, use_multipart=False)
        self.traffic["bytes_sent"] += len(content)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            with self._request(), suppress(FileNotFoundError):
                self._store.delete(name)

    def delete_drafts(self, prefix: str) -> None:
        """Delete what a killed `put` has left in a folder. obstore neither lists nor deletes such files."""
        if self._folder:
            with self._explained():
                for draft in (self._folder / prefix).glob("*#*"):
                    draft.unlink(missing_ok=True)

    @contextmanager
    def _request(self) -> Iterator[None]:
        self.traffic["requests"] += 1
        with self._explained():
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            raise _explain(self.url, error) from None


def _bucket(url: str) -> ObjectStore:
    address, _, query = url.partition("?")
    options: dict[str, Any] = dict(parse_qsl(query))
    if address.startswith("s3:"):
        options |= _aws_profile()
    client: Any = {"timeout": "10m", "read_timeout": "30s"}
    if options.get("endpoint", "").startswith("http:"):
        client["allow_http"] = True
    return from_url(address, client_options=client, retry_config=_RETRY, **options)


def _aws_profile() -> dict[str, str]:
    """Read the keys in ~/.aws/credentials, the one usual place in which obstore does not look."""
    if os.environ.get("AWS_ACCESS_KEY_ID"):
        return {}
    profiles = configparser.RawConfigParser()
    path = Path(os.environ.get("AWS_SHARED_CREDENTIALS_FILE") or "~/.aws/credentials").expanduser()
    try:
        profiles.read(path, encoding="utf-8")
    except (configparser.Error, UnicodeError):  # its message would quote a line
        raise RemoteError("remote_denied", tr("{path} cannot be read as a file of credentials.", path=path)) from None
    profile = os.environ.get("AWS_PROFILE") or "default"
    names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    return {name: profiles.get(profile, name) for name in names if profiles.has_option(profile, name)}


def _explain(url: str, error: Exception) -> RemoteError:
    text = str(error)
    if _NO_BUCKET.search(text):
        return RemoteError("no_remote", tr("The bucket of {url} does not exist. memlab does not make one.", url=url))
    if isinstance(error, PermissionDeniedError | UnauthenticatedError | PermissionError) or _REFUSED.search(text):
        message = tr("{url} refused access. Check the credentials, and that they may list, write and delete.", url=url)
        return RemoteError("remote_denied", message)
    first_line = text.partition("\n")[0]
    cause = redact(re.sub(r"\?\S+", "", first_line))[:300]  # a query may hold a signature
    return RemoteError("remote_unreachable", tr("{url} cannot be reached: {cause}", url=url, cause=cause))
