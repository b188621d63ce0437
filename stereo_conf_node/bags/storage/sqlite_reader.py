"""Reads a .db3 file, around any damage, and without changing it or its write-ahead log."""

import array
import contextlib
import sqlite3
from collections import deque
from pathlib import Path
from typing import Any, Deque, Dict, Iterator, List, Optional

from .records import Channel, Definition, Record, Report

_LONGEST_GAP = 50_000  # unreadable rows in a row, after which nothing more is expected
_MESSAGE = "SELECT id, topic_id, timestamp, data FROM messages WHERE id >= ? ORDER BY id LIMIT 1"
_DAMAGE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)


class SqliteReader:
    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self._channels: Dict[int, Channel] = {}
        try:
            with self._open() as database:
                self._channels = _channels(database)
        except (*_DAMAGE, KeyError):
            report("has no readable list of topics, and is skipped")

    @property
    def channels(self) -> List[Channel]:
        return list(self._channels.values())

    def records(self) -> Iterator[Record]:
        if not self._channels:
            return
        with self._open() as database:
            (page_size,) = database.execute("PRAGMA page_size").fetchone()
            if self._path.stat().st_size % page_size:
                self._report("was cut short")
                yield from _without_padded_end(self._in_written_order(database), page_size)
                return
            ids = _ids_in_time_order(database)
            if ids is None:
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
                yield self._record(database.execute(_MESSAGE, (number,)).fetchone())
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
        if topic not in self._channels or not (isinstance(time, int) and isinstance(data, bytes)):
            raise sqlite3.DatabaseError("not a message")
        return Record(self._channels[topic], max(time, 0), data)  # MCAP has no negative times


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
        type_hash = row.get("type_description_hash", "")
        channels[row["id"]] = Channel(
            row["name"],
            row["type"],
            row["serialization_format"],
            row.get("offered_qos_profiles", ""),
            type_hash,
            definitions.get(row["type"]) or definitions.get(type_hash) or Definition(),
        )
    return channels


def _rows(database: sqlite3.Connection, table: str) -> List[Dict[str, Any]]:
    cursor = database.execute(f"SELECT * FROM {table}")
    names = [name for name, *_ in cursor.description]
    return [dict(zip(names, row)) for row in cursor]


def _ids_in_time_order(database: sqlite3.Connection) -> Optional["array.array[int]"]:
    """None where the index is damaged, or lacks the last messages."""
    try:
        rows = database.execute("SELECT id FROM messages ORDER BY timestamp")
        ids = array.array("q", (number for (number,) in rows))
        (last,) = database.execute("SELECT max(id) FROM messages").fetchone()
    except (*_DAMAGE, TypeError):
        return None
    return ids if last == max(ids, default=None) else None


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
