"""Reads the pages of a SQLite file directly, after "Database File Format" in SQLite's documentation.

SQLite gives up on a file with a bad header, and on all that lies below a bad page. Its own recovery tool is not part of
Python's build.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from memlab.store.database import DEFAULT_PAGE_SIZE
from memlab.store.schema import PAGE_SIZE

MAGIC = b"SQLite format 3\0"
HEADER_SIZE = 100
_OUR_PAGE_SIZES = (DEFAULT_PAGE_SIZE, PAGE_SIZE)
_PAGE_SIZES = {2**exponent for exponent in range(9, 16)}
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}  # by serial type
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT = 7
_UNREADABLE = (ValueError, IndexError, struct.error)


class Row(NamedTuple):
    rowid: int | None  # None in an index, or in a table without rowids
    values: list[Any]


class Page(NamedTuple):
    rows: list[Row]
    children: list[int]
    whole: bool  # whether every cell could be read


class Tree(NamedTuple):
    """What can be reached from the root page of a table or an index."""

    rows: list[Row]
    pages: set[int]
    whole: bool


class PageFile:
    def __init__(self, file: BinaryIO, log: Path) -> None:
        """`log` is its write-ahead log, whose committed pages take the place of the file's."""
        self._file = file
        header = file.read(HEADER_SIZE)
        page_size = int.from_bytes(header[16:18])
        if not header.startswith(MAGIC) or page_size not in _PAGE_SIZES:
            page_size = max(_OUR_PAGE_SIZES, key=lambda size: self._rows_read_with(size, log))
        self._use(page_size, log)

    def _use(self, page_size: int, log: Path) -> None:
        self._page_size = page_size
        self._logged = _committed_pages(log, page_size)
        self._count = max([-(-self._file.seek(0, 2) // page_size), *self._logged])

    def _rows_read_with(self, page_size: int, log: Path) -> int:
        """Try a page size. One that is too large skips pages, and one that is too small cuts them short."""
        self._use(page_size, log)
        pages = map(self._parse, range(1, self._count + 1))
        return sum(len(page.rows) for page in pages if page)

    def tree(self, root: int) -> Tree:
        rows, visited, whole = [], set(), True
        waiting = [root]
        while waiting:
            number = waiting.pop()
            page = None if number in visited else self._parse(number)
            if page is None:
                whole = False
                continue
            visited.add(number)
            rows += page.rows
            whole &= page.whole
            waiting += reversed(page.children)
        return Tree(rows, visited, whole)

    def orphans(self, reached: set[int]) -> Iterator[Row]:
        """List the rows of the pages that were not reached, except free pages, whose rows are out of date."""
        numbers = [number for number in range(2, self._count + 1) if number not in reached]
        free = {listed for number in numbers for listed in self._free_pages(number)}
        pages = {number: self._parse(number) for number in numbers if number not in free}
        attached = {child for page in pages.values() if page for child in page.children}
        for number in sorted(pages, key=lambda number: number not in attached):  # the surer ones first
            page = pages[number]
            if page:
                yield from page.rows

    def _read(self, number: int) -> bytes:
        if number in self._logged:
            return self._logged[number]
        if not 1 <= number <= self._count:
            return b""
        self._file.seek((number - 1) * self._page_size)
        return self._file.read(self._page_size)

    def _free_pages(self, number: int) -> list[int]:
        """Read a page as a trunk of the free list. It is known by its form, as the header that names it may be lost."""
        data = self._read(number)
        following, length = int.from_bytes(data[:4]), int.from_bytes(data[4:8])
        if following > self._count or 8 + 4 * length > len(data):
            return []
        listed = struct.unpack_from(f">{length}I", data, 8)
        return [one for one in listed if one > 1]

    def _parse(self, number: int) -> Page | None:
        data = self._read(number)
        start = HEADER_SIZE if number == 1 else 0
        if len(data) < start + 12 or data[start] not in (_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF):
            return None
        kind, cells = data[start], int.from_bytes(data[start + 3 : start + 5])
        is_interior = kind in (_INDEX_INTERIOR, _TABLE_INTERIOR)
        pointers = start + 8 + 4 * is_interior
        if pointers + 2 * cells > len(data):
            return None
        rows, children, whole = [], [], True
        for at in struct.unpack_from(f">{cells}H", data, pointers):
            try:
                if at < pointers + 2 * cells:
                    raise ValueError("a cell lies in the page's header")
                if is_interior:
                    children.append(struct.unpack_from(">I", data, at)[0])
                if kind != _TABLE_INTERIOR:
                    rows.append(self._row(data, at + 4 * is_interior, kind))
            except _UNREADABLE:
                whole = False
        if is_interior:
            children.append(int.from_bytes(data[start + 8 : start + 12]))
        return Page(rows, children, whole)

    def _row(self, data: bytes, at: int, kind: int) -> Row:
        size, at = _varint(data, at)
        rowid = None
        most_local = (self._page_size - 12) * 64 // 255 - 23
        if kind == _TABLE_LEAF:
            rowid, at = _varint(data, at)
            most_local = self._page_size - 35
        if size <= most_local:
            return Row(rowid, _values(data[at : at + size], size))
        least_local = (self._page_size - 12) * 32 // 255 - 23
        local = least_local + (size - least_local) % (self._page_size - 4)
        if local > most_local:
            local = least_local
        (first,) = struct.unpack_from(">I", data, at + local)
        return Row(rowid, _values(data[at : at + local] + self._overflow(first, size - local), size))

    def _overflow(self, number: int, size: int) -> bytes:
        content, visited = bytearray(), set()
        while len(content) < size:
            data = self._read(number)
            if number in visited or not any(data):
                raise ValueError("an overflow page is lost")
            visited.add(number)
            content += data[4:]
            number = int.from_bytes(data[:4])
        if number:
            raise ValueError("the last overflow page names another")
        return bytes(content[:size])


def _committed_pages(log: Path, page_size: int) -> dict[int, bytes]:
    """Read the frames of a write-ahead log up to its last commit. Frames of an earlier cycle have another salt."""
    if not log.is_file():
        return {}
    content = log.read_bytes()
    committed, pending = {}, {}
    frame_size = 24 + page_size
    for at in range(32, len(content) - frame_size + 1, frame_size):
        number, commit, salt = struct.unpack_from(">II8s", content, at)
        if salt != content[16:24]:
            break
        pending[number] = content[at + 24 : at + frame_size]
        if commit:
            committed.update(pending)
            pending.clear()
    return committed


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the number at this offset, and the offset after it."""
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes, size: int) -> list[Any]:
    """Decode a record. One whose fields do not add up to its size is damaged."""
    header_size, at = _varint(payload, 0)
    offset = header_size
    values: list[Any] = []
    while at < header_size:
        serial_type, at = _varint(payload, at)
        length = 0
        if serial_type in _CONSTANTS:
            values.append(_CONSTANTS[serial_type])
        elif serial_type in _INTEGER_SIZES:
            length = _INTEGER_SIZES[serial_type]
            values.append(int.from_bytes(payload[offset : offset + length], signed=True))
        elif serial_type == _FLOAT:
            length = 8
            values.append(struct.unpack_from(">d", payload, offset)[0])
        elif serial_type >= 12:
            length, is_text = divmod(serial_type - 12, 2)
            content = payload[offset : offset + length]
            values.append(content.decode() if is_text else content)
        else:
            raise ValueError("a reserved serial type")
        offset += length
    if not values or not offset == len(payload) == size:
        raise ValueError("a record of the wrong size")
    return values
