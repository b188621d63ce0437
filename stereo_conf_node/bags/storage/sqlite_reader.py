"""Reads a .db3 file, around any damage, and without changing it or its write-ahead log."""

import array
import contextlib
import sqlite3
from collections import Counter, deque
from pathlib import Path
from typing import Any, Deque, Dict, Iterator, List, Optional

import numpy as np

from .records import LOST, Channel, Definition, Record, Report

_LONGEST_GAP = 50_000  # unreadable rows in a row, after which nothing more is expected
_MESSAGE = """SELECT rowid, topic_id, timestamp, data FROM messages
WHERE rowid >= ? ORDER BY rowid LIMIT 1"""
_DAMAGE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)


class SqliteReader:
    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self._channels: Dict[int, Channel] = {}
        self.counts: Counter = Counter()  # only metadata.yaml has them
        self._is_readable = False
        try:
            with self._open() as database:
                self._channels, self._is_readable = _channels(database), True
        except (*_DAMAGE, KeyError):
            report("has no readable list of topics, and is skipped")

    @property
    def channels(self) -> List[Channel]:
        return list(self._channels.values())

    def records(self) -> Iterator[Record]:
        if not self._is_readable:
            return
        with self._open() as database:
            (page_size,) = database.execute("PRAGMA page_size").fetchone()
            if self._path.stat().st_size % page_size:
                self._report("was cut short")
                yield from _without_padded_end(self._in_written_order(database), page_size)
                return
            ids = _ids_in_time_order(database, self._report)
            if ids is None:
                self._report("was cut short or is damaged, so its index is skipped")
                yield from self._in_written_order(database)
            else:
                yield from self._by_id(database, ids)

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        log = Path(f"{self._path}-wal")
        # `immutable` would ignore the log. Without locks, its index is kept in memory.
        mode = "mode=ro&vfs=unix-none" if log.exists() and log.stat().st_size else "immutable=1"
        uri = f"{self._path.resolve().as_uri()}?{mode}"
        with contextlib.closing(
            sqlite3.connect(uri, uri=True, check_same_thread=False)
        ) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("PRAGMA writable_schema = ON")  # or a short file is an error
            yield database

    def _by_id(self, database: sqlite3.Connection, ids: "array.array[int]") -> Iterator[Record]:
        lost = 0
        for number in ids:
            try:
                row = database.execute(_MESSAGE, (number,)).fetchone()
                yield self._record(row if row and row[0] == number else None)
            except _DAMAGE:
                lost += 1
        if lost:
            self._report(f"has {lost} damaged messages, which are skipped")

    def _in_written_order(self, database: sqlite3.Connection) -> Iterator[Record]:
        number, gap = 1, 0
        while gap < _LONGEST_GAP:
            try:
                row = database.execute(_MESSAGE, (number,)).fetchone()
                if not row:
                    break
                record = self._record(row)
            except _DAMAGE:
                number, gap = number + 1, gap + 1
                continue
            if gap:
                self._report(
                    f"has {gap} damaged messages before its row {number}, which are skipped"
                )
            row_number, *_ = row
            number, gap = max(number, row_number) + 1, 0
            yield record
        if gap:
            self._report("was cut short")

    def _record(self, row: Any) -> Record:
        _, topic, time, data = row or (None,) * 4
        if not (isinstance(topic, int) and isinstance(time, int) and isinstance(data, bytes)):
            raise sqlite3.DatabaseError("not a message")
        channel = self._channels.get(topic, LOST)
        return Record(channel, max(time, 0), data)  # MCAP has no negative times


def _channels(database: sqlite3.Connection) -> Dict[int, Channel]:
    definitions = {}
    with contextlib.suppress(*_DAMAGE):  # there are none before Iron
        for row in _rows(database, "message_definitions"):
            found = Definition(
                row["topic_type"], row["encoding"], row["encoded_message_definition"]
            )
            definitions[found.name] = found
            if row["type_description_hash"]:  # a service's events are filed under its own name
                definitions[row["type_description_hash"]] = found
    channels = {}
    for row in _rows(database, "topics"):
        type_hash = row.get("type_description_hash") or ""
        channels[row["id"]] = Channel(
            row["name"],
            row["type"],
            row["serialization_format"],
            row.get("offered_qos_profiles") or "",
            type_hash,
            definitions.get(row["type"]) or definitions.get(type_hash) or Definition(),
        )
    return {
        number: channel
        for number, channel in channels.items()
        if all(isinstance(text, str) for text in (*channel[:-1], *channel.definition))
    }


def _rows(database: sqlite3.Connection, table: str) -> List[Dict[str, Any]]:
    cursor = database.execute(f"SELECT * FROM {table}")
    names = [name for name, *_ in cursor.description]
    return [dict(zip(names, row)) for row in cursor]


def _ids_in_time_order(
    database: sqlite3.Connection, report: Report
) -> Optional["array.array[int]"]:
    """None where neither the index nor the table can be read to its end."""
    with contextlib.suppress(*_DAMAGE, TypeError):
        ids = _ids(database)
        (last,) = database.execute("SELECT max(rowid) FROM messages NOT INDEXED").fetchone()
        if len(ids) == last and (np.sort(ids) == np.arange(1, last + 1)).all():
            return ids
        # Rows were deleted, or one of the two is damaged. A row that either lists must be read.
        stored = _ids(database, "NOT INDEXED")
        if sorted(stored) != sorted(ids):
            report(
                "has a table and an index that disagree, and rows that neither lists are skipped"
            )
        return array.array("q", dict.fromkeys(stored + ids))
    return None


def _ids(database: sqlite3.Connection, hint: str = "") -> "array.array[int]":
    rows = database.execute(f"SELECT rowid FROM messages {hint} ORDER BY timestamp")
    return array.array("q", (number for (number,) in rows))


def _without_padded_end(records: Iterator[Record], page_size: int) -> Iterator[Record]:
    """SQLite fills a page that was cut with zeros, so a last record that ends in one is suspect."""
    held: Deque[Record] = deque()
    held_bytes = 0
    for record in records:
        held.append(record)
        held_bytes += len(record.data)
        while held_bytes - len(held[0].data) >= 2 * page_size:
            held_bytes -= len(held[0].data)
            yield held.popleft()
    yield from (record for record in held if record.data[-1:] != b"\0")
