"""Where the records of a WARC file start and end, and going on after a damaged one.

FastWARC's own iterator believes every length: it stops at a wrong one, or takes the next header for content.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from fastwarc.warc import HeaderMap, WarcRecord

from ...kernels.byte_search import holds
from ..base import limits
from ..base.content import Content
from ..base.decompress import COMPRESSION_SUFFIXES, BrokenStream, MemberStart, blocks, member_starts
from ..base.records import Unreadable

_MARK = b"WARC/"
_START = re.compile(rb"WARC/\d\.\d{1,2}\r?\n(?=[A-Za-z-]{1,40}:)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LINE_ENDS = re.compile(rb"[\r\n]+")
_TRAILER = b"\r\n\r\n"
_HEADER_BYTES = 31 << 10  # FastWARC takes 32 KiB
_GLANCE = 64  # enough bytes to see that a record starts


class Stored(NamedTuple):
    offset: int
    headers: dict[str, str]  # names in lower case
    block: bytes | None  # None if too large or damaged
    damage: Unreadable | None = None


class _Header(NamedTuple):
    fields: dict[str, str]
    start: int  # of the block
    end: int


class _Window:
    """A stream from `offset` on, as far as it has been fetched. Where the stream breaks it ends, with a `failure`."""

    def __init__(self, content: Content, stream: Iterator[bytes], offset: int = 0) -> None:
        self._content, self._stream = content, stream
        self.offset = offset
        self.held = bytearray()
        self.failure: BrokenStream | None = None
        self.resumes_at: int | None = None  # in the stored file, after the failure

    def fail(self, broken: BrokenStream) -> None:
        self._stream, self.failure = iter(()), broken
        self.resumes_at = broken.member and _next_member(self._content, broken.member.stored + 1)
        if self.resumes_at:
            self.failure = BrokenStream("malformed", "the record's compressed bytes are damaged", broken.member)

    def fetch(self, size: int) -> bool:
        try:
            while len(self.held) < size and (block := next(self._stream, b"")):
                self.held += block
        except BrokenStream as broken:
            self.fail(broken)
        return len(self.held) >= size

    def advance(self, size: int) -> None:
        del self.held[:size]
        self.offset += size

    def skip_line_ends(self) -> bool:
        """Whether anything follows them. Enough of it is fetched to hold a header."""
        while self.fetch(_HEADER_BYTES) or self.held:
            if not (found := _LINE_ENDS.match(self.held)):
                return True
            self.advance(found.end())
        return False

    def skip_to_next_record(self) -> bool:
        """Whether there is one."""
        self.advance(1)
        while not (found := _START.search(self.held)):
            self.advance(max(len(self.held) - _GLANCE, 0))
            if not self.fetch(len(self.held) + 1):
                self.advance(len(self.held))
                return False
        self.advance(found.start())
        return True

    def is_spoilt(self, offset: int) -> bool:
        """Whether the byte there came out of a compressed member that then proved damaged."""
        member = self.failure and self.failure.reason == "malformed" and self.failure.member
        return bool(member and offset >= member.expanded)


def warc_records(content: Content) -> Iterator[Stored]:
    window = _Window(content, content.blocks(), content.span.start)
    if not content.is_compressed and content.name.lower().endswith(COMPRESSION_SUFFIXES) and _MARK not in content.head:
        window.fail(BrokenStream("malformed", "the start of the file is damaged", MemberStart(0, 0)))
    while True:
        yield from _records(window, ends_file=content.span.end is None)
        if window.failure:
            yield Stored(window.offset, {}, None, window.failure)
        if not window.resumes_at:
            return
        window = _Window(content, blocks(content.file, content.allowance, window.resumes_at))


def _next_member(content: Content, after: int) -> int | None:
    """Crawlers compress each record by itself, so the ones after a damaged one can be found again."""
    for start in member_starts(content.file, after):
        try:
            if _MARK in next(blocks(content.file, content.allowance, start), b""):
                return start
        except BrokenStream as broken:
            if broken.reason == "too_large":
                break
    return None


def _records(window: _Window, ends_file: bool) -> Iterator[Stored]:
    while window.skip_line_ends():
        offset, header = window.offset, _header(window.held, 0)
        is_too_large = header and header.end - header.start > limits.MAX_RECORD_BYTES
        if header and not is_too_large:
            window.fetch(header.end + _GLANCE)
            if window.failure and window.is_spoilt(offset + min(header.end, len(window.held)) - 1):
                if window.is_spoilt(offset):
                    return  # the failure is this record's row
            elif _ends_as_stated(window.held, header):
                yield Stored(offset, header.fields, bytes(memoryview(window.held)[header.start : header.end]))
                has_trailer = window.held.startswith(_TRAILER, header.end)
                window.advance(header.end + len(_TRAILER) if has_trailer else header.end)
                continue
        is_unfinished = _starts_a_record(window.held) and not _BLANK_LINE.search(window.held, 0, _HEADER_BYTES)
        is_last = not window.skip_to_next_record()
        if is_last and window.failure and (window.is_spoilt(offset) or window.failure.reason != "malformed"):
            return
        is_short = window.offset < offset + header.end if header else is_unfinished
        if is_last and is_short and ends_file:
            damage = Unreadable("truncated", "the file ends inside this record")
        elif not header:
            damage = Unreadable("malformed", "the WARC header is damaged or missing")
        else:
            damage = Unreadable("malformed", "the record does not end where its Content-Length says")
        yield Stored(offset, header.fields if header else {}, None, None if is_too_large and not is_short else damage)


def _header(held: bytearray, at: int) -> _Header | None:
    if not _START.match(held, at) or not (blank := _BLANK_LINE.search(held, at, at + _HEADER_BYTES)):
        return None
    lines, parsed = held[at : blank.end()].splitlines(), HeaderMap()
    try:
        parsed.parse(io.BytesIO(b"\r\n".join(lines) + b"\r\n"))
        fields = {name.lower(): value for name, value in parsed.items()}
        size = int(fields["content-length"])
    except (OSError, KeyError, ValueError):
        return None
    # A header that was cut off runs into the next one, and lines are then broken or repeated.
    is_two_headers = len(fields) < len(lines) - 2 and _START.search(held, at + 1, blank.end())
    return None if size < 0 or is_two_headers else _Header(fields, blank.end(), blank.end() + size)


def _starts_a_record(rest: bytearray) -> bool:
    """Also if the file ends here, or within the mark."""
    return _MARK.startswith(rest[: len(_MARK)])


def _ends_as_stated(held: bytearray, header: _Header) -> bool:
    _, start, end = header
    if len(held) < end:
        return False
    after = held[end : end + _GLANCE]
    has_trailer, leads_on = after.startswith(_TRAILER), _starts_a_record(after.lstrip(b"\r\n"))
    if leads_on and not holds(memoryview(held)[start:end], b"WARC-Record-ID: "):
        return True
    inner = [found.start() for found in _START.finditer(held, start, end)]
    if not has_trailer:
        return leads_on and not inner
    # Either this length is wrong, or the next header is damaged, or the page quotes a WARC record.
    if "warc-block-digest" in header.fields:
        with suppress(OSError, ValueError):  # an unknown kind of digest
            return WarcRecord.from_bytes(bytes(held[:end])).verify_block_digest()
    if not inner:
        return True
    last = _header(held, inner[-1])
    return leads_on and not (last and last.end == end)
