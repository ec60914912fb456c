"""The Hugging Face Hub, as storage that can only be read."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, Self
from urllib.parse import quote, unquote

from pyarrow import fs

from .faults import errno_of, fault
from .store import Fsspec, Store

HUB = "hf://"
COMMIT = re.compile(r"[0-9a-f]{40}")
_PATH = re.compile(
    r"(?:(?P<kind>dataset|space|model)s/)?(?P<name>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/convert/\w+|refs/pr/\d+|[^/]+))?(?:/(?P<file>.*))?",
    re.DOTALL,
)
_SECONDS = 60


class HubPath(NamedTuple):
    kind: str
    name: str
    revision: str | None
    file: str

    @classmethod
    def of(cls, uri: str) -> Self | None:
        if not uri.startswith(HUB) or not (found := _PATH.fullmatch(uri.removeprefix(HUB))):
            return None
        if not found["kind"] and found["name"].startswith(("datasets/", "spaces/", "buckets/")):
            return None
        revision = found["revision"] and unquote(found["revision"])
        return cls(found["kind"] or "model", found["name"], revision, found["file"] or "")

    @property
    def commit(self) -> str | None:
        return self.revision if COMMIT.fullmatch(self.revision or "") else None

    @property
    def uri(self) -> str:
        kind = "" if self.kind == "model" else f"{self.kind}s/"
        revision = f"@{quote(self.revision, safe='')}" if self.revision else ""
        return f"{HUB}{kind}{self.name}{revision}/{self.file}".rstrip("/")


def refusal(error: BaseException, name: str) -> str | None:
    """What to do, if the cause is that the repository is gated."""
    from huggingface_hub.errors import GatedRepoError

    if isinstance(error, GatedRepoError):
        return f"{name} is gated. Accept its terms on its page at the Hub, and set HF_TOKEN to a token of that account."
    return refusal(error.__cause__, name) if error.__cause__ else None


@contextmanager
def asking_the_hub(uri: str) -> Iterator[None]:
    from huggingface_hub.errors import RevisionNotFoundError

    try:
        yield
    except Exception as error:  # the client raises those of several HTTP libraries
        if gated := refusal(error, path.name if (path := HubPath.of(uri)) else "The repository"):
            raise PermissionError(errno.EACCES, gated, uri) from error
        number = errno_of(getattr(getattr(error, "response", None), "status_code", None))
        if number == errno.EIO and isinstance(error, FileNotFoundError):
            number = errno.ENOENT
        is_revision = isinstance(error, RevisionNotFoundError)
        cause = "it has no such branch, tag or commit" if is_revision else str(error) or type(error).__name__
        raise fault(uri, number, cause) from error


class HubStore(Store):
    def __init__(self) -> None:
        """Its client is imported only when it is used."""

    @property
    def filesystem(self) -> Any:
        from huggingface_hub import HfFileSystem

        return fs.PyFileSystem(Fsspec(HfFileSystem()))

    def kind(self, path: str) -> fs.FileType:
        with asking_the_hub(HUB + path):
            return super().kind(path)

    def read_bytes(self, path: str) -> bytes:
        with asking_the_hub(HUB + path):
            return super().read_bytes(path)

    def read_range(self, path: str, start: int, size: int) -> bytes:
        """In one request. The client's file system would first list the folder, in every worker."""
        from huggingface_hub import hf_hub_url
        from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff  # type: ignore[attr-defined]

        with asking_the_hub(HUB + path):
            if not (file := HubPath.of(HUB + path)):
                return super().read_range(path, start, size)
            url = hf_hub_url(file.name, file.file, repo_type=file.kind, revision=file.revision)
            headers = build_hf_headers() | {"Range": f"bytes={start}-{start + size - 1}", "Accept-Encoding": "identity"}
            answer = http_backoff("GET", url, headers=headers, timeout=_SECONDS)
            if answer.status_code == 416:
                return b""
            hf_raise_for_status(answer)
            return bytes(answer.content if answer.status_code == 206 else answer.content[start : start + size])

    def upload(self, spool: IO[bytes], path: str) -> None:
        raise PermissionError(errno.EROFS, "the Hub is only read. Write to a folder, and upload that.", HUB + path)
