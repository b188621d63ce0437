"""No message is lost in silence, and the report counts each one."""

import contextlib
import sqlite3

import numpy as np
import pytest

pytest.importorskip("rosbags")
from mcap.writer import CompressionType
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from support.bags import as_mcap, camera_messages, converted, intact, read, record, run

from stereo_conf_node import InputError
from stereo_conf_node.bags import reading
from stereo_conf_node.bags.simulated import START
from stereo_conf_node.bags.tally import Tally
from stereo_conf_node.bags.writing import OutputBag

TEXT = "std_msgs/msg/String"
NOTES = [("/late" if n > 5 and n % 2 else "/early", f"note {n}" + "." * n) for n in range(12)]
PLAIN = dict(compression=CompressionType.NONE, enable_crcs=False)
BARE = dict(PLAIN, use_statistics=False, repeat_channels=False, repeat_schemas=False)


def notes(folder):
    with OutputBag(folder / "notes") as out:
        for time, (topic, text) in enumerate(NOTES):
            out.write(topic, time, out.messages.make(TEXT, data=text))
    return folder / "notes"


def ros1_notes(folder):
    types, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(folder / "notes.bag")
    writer.chunk_threshold = 300
    with writer:
        topics = {t: writer.add_connection(t, TEXT, typestore=types) for t in ("/early", "/late")}
        for time, (topic, text) in enumerate(NOTES):
            writer.write(topics[topic], time, types.serialize_ros1(types.types[TEXT](text), TEXT))
    return folder / "notes.bag"


def mcap_notes(**options):
    return lambda folder: as_mcap(notes(folder), folder / "a.mcap", chunk_size=150, **options)


FILES = {
    "checksums": mcap_notes(),
    "no checksums": mcap_notes(**PLAIN),
    "no chunks": mcap_notes(**PLAIN, use_chunking=False),
    "no chunks or summary": mcap_notes(**BARE, use_chunking=False),
    "ros 1": ros1_notes,
    "sqlite3": lambda folder: converted(notes(folder), folder / "new", "sqlite3") / "new.db3",
}


@pytest.mark.parametrize("kind", FILES)
def test_no_changed_bit_loses_a_message_in_silence(tmp_path, monkeypatch, kind):
    types = reading.Ros1Types()
    monkeypatch.setattr(reading, "Ros1Types", lambda: types)  # it is slow to make
    file, random = FILES[kind](tmp_path), np.random.RandomState(0)
    content = file.read_bytes()
    places = [at for at in range(len(content)) if content[at : at + 8].strip(b" \0")]
    for at in random.choice(places, 150, replace=False):
        changed = bytearray(content)
        changed[at] ^= 1 << random.randint(8)
        file.write_bytes(changed)
        with contextlib.suppress(InputError):
            bag = reading.InputBag(file)
            found = list(bag.records(lambda _: True))
            assert len(found) == len(NOTES) or bag.damage or bag.notes, at


@pytest.mark.parametrize("kind", ["checksums", "no checksums", "ros 1"])
@pytest.mark.parametrize("words", [b"/late", b"string data"])
def test_a_damaged_summary_or_index_costs_no_message(tmp_path, kind, words):
    file = FILES[kind](tmp_path)
    (whole, _), content = intact(file), bytearray(file.read_bytes())
    is_twice = kind == "ros 1" and words == b"/late"  # and the second has no use
    content[content.rindex(words, 0, content.rindex(b"topic=") if is_twice else None) + 4] ^= 0x20
    file.write_bytes(content)
    found, damage = intact(file)
    assert found == whole and damage


def test_a_topic_that_a_damaged_summary_hides_is_copied(tmp_path, capsys):
    with OutputBag(tmp_path / "in") as out:
        for topic, message in camera_messages(0).items():
            out.write(topic, START, message)
        out.write("/late", START + 1, out.messages.make(TEXT, data="kept"))
    file = as_mcap(tmp_path / "in", tmp_path / "a.mcap", chunk_size=1000, **PLAIN)
    file.write_bytes(b"/lute".join(file.read_bytes().rsplit(b"/late", 1)))
    assert run(file, tmp_path / "out") == 1 and read(tmp_path / "out", "/late")[0].data == "kept"
    said = capsys.readouterr()
    assert "5 messages read: 5 copied" in said.out and "definitions of /late" in said.err


def test_a_ros_1_header_that_counts_too_few_chunks(tmp_path):
    file = ros1_notes(tmp_path)
    (whole, _), content = intact(file), bytearray(file.read_bytes())
    content[content.index(b"chunk_count=") + len(b"chunk_count=")] //= 2
    file.write_bytes(content)
    found, damage = intact(file)
    assert found == whole and "damaged index" in damage[0]


@pytest.mark.parametrize("kind", ["no chunks", "no chunks or summary", "no checksums", "ros 1"])
@pytest.mark.parametrize("junk", [bytes(16), b"\xff" * 16, np.random.RandomState(0).bytes(16)])
def test_bad_bytes_cost_only_the_messages_beside_them(tmp_path, kind, junk):
    file = FILES[kind](tmp_path)
    (whole, _), content = intact(file), bytearray(file.read_bytes())
    head = content.index(b"note 3...") + len(b"note 3...") + (kind != "ros 1")
    content[head : head + 16] = junk
    file.write_bytes(content)
    found, damage = intact(file)
    assert found == whole[:3] + whole[5:] and "skipped" in damage[0]
    assert "summary" in kind or "/early lacks 2 of the messages" in damage[-1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (dict(), "/early lacks"),
        (dict(use_chunking=False, enable_data_crcs=True), "fails its checksum"),
    ],
)
def test_checksums_are_checked(tmp_path, options, words):
    file = mcap_notes(compression=CompressionType.NONE, **options)(tmp_path)
    file.write_bytes(file.read_bytes().replace(b"note 3", b"nose 3"))
    found, damage = intact(file)
    assert words in damage[-1]
    assert options or (len(found) == 8 and not any(b"nose" in data for *_, data in found))


def test_every_message_is_in_the_count(tmp_path, capsys):
    file = record(tmp_path / "in") / "in_0.db3"
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.executescript(
            """
            INSERT INTO topics VALUES (90, '/json', 'Log', 'json', '', '');
            INSERT INTO messages VALUES (NULL, 90, 1, x'00'), (NULL, 90, 2, x'00');
            """
        )
    assert run(file, tmp_path / "out", "--carry", "/json", "/tf*") == 0
    said = capsys.readouterr()
    assert "23 messages read: 5 copied, 16 replaced or left out by --carry, 2 skipped" in said.out
    assert "It has 2 messages" in said.err


def test_an_image_that_cannot_be_decoded_is_a_fault(tmp_path, capsys):
    file = record(tmp_path / "in") / "in_0.db3"
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE messages SET data = substr(data, 1, 100) WHERE id = 21")
    assert run(file, tmp_path / "out") == 1
    assert "1 messages unused: a message on /right/image_rect is damaged" in capsys.readouterr().out


def test_reasons_that_differ_in_their_figures_are_one():
    tally = Tally()
    for error in 2.5, 10.1, -0.3:
        tally.add(f"the rows of /cam0 are {error} px out, and 1 is allowed.")
    tally.add("the rows of /cam1 are 3 px out, and 1 is allowed.")
    assert tally.most_common(5) == [
        ("the rows of /cam0 are -0.3 to 10.1 px out, and 1 is allowed.", 3),
        ("the rows of /cam1 are 3 px out, and 1 is allowed.", 1),
    ]
