"""Writes a .db3 file in rosbag2's schema 4."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Sequence, Set

from .metadata import VERSION
from .records import Channel, Outgoing

# A journal file left by a kill would stop `ros2 bag play`, which opens read-only. With the journal
# in memory and no cache, new pages go straight out, and the few that change do so together.
_SETTINGS = """
PRAGMA page_size = 65536;
PRAGMA journal_mode = MEMORY;
PRAGMA synchronous = OFF;
PRAGMA cache_size = 1;
"""
_TABLES = """
BEGIN;
CREATE TABLE schema (schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
CREATE TABLE metadata (
    id INTEGER PRIMARY KEY, metadata_version INTEGER NOT NULL, metadata TEXT NOT NULL);
CREATE TABLE topics (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
    serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL,
    type_description_hash TEXT NOT NULL);
CREATE TABLE message_definitions (
    id INTEGER PRIMARY KEY, topic_type TEXT NOT NULL, encoding TEXT NOT NULL,
    encoded_message_definition TEXT NOT NULL, type_description_hash TEXT NOT NULL);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL, timestamp INTEGER NOT NULL,
    data BLOB NOT NULL);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
INSERT INTO schema VALUES (4, 'stereo_conf_node');
COMMIT;
"""


class SqliteWriter:
    suffix = ".db3"

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(str(path), check_same_thread=False)
        self._database.executescript(_SETTINGS + _TABLES)
        self._defined: Set[str] = set()

    def add_channel(self, number: int, channel: Channel) -> None:
        topic, type_name, serialization, qos, type_hash, definition = channel
        with self._database as transaction:
            transaction.execute(
                "INSERT INTO topics VALUES (?, ?, ?, ?, ?, ?)",
                (number, topic, type_name, serialization, qos, type_hash),
            )
            if definition.encoding and definition.name not in self._defined:
                transaction.execute(
                    "INSERT INTO message_definitions VALUES (NULL, ?, ?, ?, ?)",
                    (*definition, type_hash),
                )
        self._defined.add(definition.name)

    def write(self, messages: Sequence[Outgoing]) -> None:
        """All of them, or on an error none."""
        rows = ((one.channel_id, one.time, one.joined()) for one in messages)
        with self._database as transaction:
            transaction.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)

    def close(self, metadata: str) -> None:
        with contextlib.closing(self._database), self._database as transaction:
            transaction.execute("INSERT INTO metadata VALUES (NULL, ?, ?)", (VERSION, metadata))
