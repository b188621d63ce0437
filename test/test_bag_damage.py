"""Crashed recordings on the way in, and kills and full disks on the way out."""

import collections
import contextlib
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml
from support import pairs

pytest.importorskip("rosbags")
import zstandard
from rosbags.convert import convert
from support.bags import (
    camera_messages,
    converted,
    frames,
    intact,
    read,
    record,
    record_frames,
    run,
)

from stereo_conf_node.bags.reading import InputBag
from stereo_conf_node.bags.simulated import START
from stereo_conf_node.bags.writing import OutputBag

SUFFIXES = {"sqlite3": ".db3", "mcap": ".mcap"}
BOTH_STORAGES = pytest.mark.parametrize("storage", SUFFIXES)


def crashed(folder, storage, convert=lambda bag: bag):
    """Parts 9, 10 and 11, of three frames each, and no metadata.yaml."""
    (folder / "in").mkdir()
    for part in range(3):
        bag = convert(record_frames(folder / f"p{part}", range(3 * part, 3 * part + 3), storage))
        (file,) = bag.glob(f"*{SUFFIXES[storage]}")
        file.rename(folder / f"in/run_{9 + part}{file.suffix}")
    return [folder / f"in/run_{number}{SUFFIXES[storage]}" for number in (9, 10, 11)]


def salvaged(source, folder, capsys):
    """The frames, and what was said of the damage. The input must not change."""
    files = list(source.iterdir()) if source.is_dir() else [source]
    before = [file.read_bytes() for file in files]
    assert run(source, folder / "out", "--topics", "points2") == 1
    assert [file.read_bytes() for file in files] == before
    return frames(folder / "out"), capsys.readouterr().err


@BOTH_STORAGES
def test_compressed_parts_and_a_stub(tmp_path, capsys, storage):
    first, second, last = crashed(tmp_path, storage)
    for file, length in (first, None), (second, 100):  # the second was being compressed
        packed = zstandard.compress(file.read_bytes())[:length]
        file.with_name(f"{file.name}.zstd").write_bytes(packed)
    first.unlink()
    last.with_stem("run_12").write_bytes(last.read_bytes()[:30])
    last.with_stem("run_13").touch()
    numbers, said = salvaged(tmp_path / "in", tmp_path, capsys)
    assert numbers == list(range(9)) and "run_12" in said and "run_10" not in said


@BOTH_STORAGES
def test_compressed_messages_and_the_parts_after_a_ruined_one(tmp_path, capsys, storage):
    _, second, _ = crashed(
        tmp_path, storage, lambda bag: converted(bag, bag / "new", storage, "zstd", "message")
    )
    second.write_bytes(bytes(second.stat().st_size))
    numbers, said = salvaged(tmp_path / "in", tmp_path, capsys)
    assert numbers == [0, 1, 2, 6, 7, 8] and "run_10" in said and "The 6 frames" in said


def test_a_write_ahead_log(tmp_path, capsys):
    first, second, _ = crashed(tmp_path, "sqlite3")
    (tmp_path / "live").mkdir()
    with contextlib.closing(sqlite3.connect(first)) as database:
        database.executescript(
            f"""PRAGMA journal_mode = WAL; ATTACH '{second}' AS next; INSERT INTO messages
            SELECT NULL, topic_id, timestamp, data FROM next.messages"""
        )
        for file in first.parent.glob(f"{first.name}*"):
            shutil.copy(file, tmp_path / "live")
    assert salvaged(tmp_path / "live", tmp_path, capsys)[0] == list(range(6))


def test_counts_and_files_are_checked_against_the_metadata(tmp_path, capsys):
    with contextlib.closing(sqlite3.connect(record(tmp_path / "in") / "in_0.db3")) as database:
        database.executescript("DELETE FROM messages WHERE id = 1")
    listing = tmp_path / "in/metadata.yaml"
    listing.write_text(listing.read_text().replace("- in_0.db3", "- gone.db3\n  - in_0.db3"))
    numbers, said = salvaged(tmp_path / "in", tmp_path, capsys)
    assert numbers == [0, 1, 2, 3] and "gone.db3 is missing" in said
    assert "/tf_static lacks 1 of the messages" in said


def as_ros1(bag, compression=None):
    convert([bag], bag / "old.bag", None, None, compression, "file", None, None, [], [], [], [])
    return bag / "old.bag"


FILES = {
    "sqlite3": lambda bag: bag / "in_0.db3",
    "small pages": lambda bag: converted(bag, bag / "new", "sqlite3") / "new.db3",
    "mcap": lambda bag: converted(bag, bag / "new") / "new.mcap",
    "zstd chunks": lambda bag: converted(bag, bag / "new", "mcap", "zstd", "storage") / "new.mcap",
    "ros 1": as_ros1,
    "ros 1, lz4": lambda bag: as_ros1(bag, "lz4"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_cut_anywhere_gives_the_whole_messages_before_the_cut(tmp_path, kind):
    file = FILES[kind](record(tmp_path / "in", count=60))
    content, (whole, damage) = file.read_bytes(), intact(file)
    assert len(whole) == 301 and not damage
    for share in np.random.RandomState(0).uniform(0.3, 0.99, 4):
        file.write_bytes(content[: int(share * len(content))])
        found, damage = intact(file)
        assert set(found) <= set(whole) and "cut short" in damage[0]
        # A compressed chunk is lost back to the start of its last block.
        assert len(found) > (share - (0.25 if "zstd" in kind or "lz4" in kind else 0.1)) * 301


@pytest.mark.parametrize("kind", FILES)
def test_a_hole_in_a_file_costs_only_what_is_near_it(tmp_path, kind):
    file = FILES[kind](record(tmp_path / "in", count=150))
    whole, _ = intact(file)
    with file.open("r+b") as opened:
        opened.seek(file.stat().st_size // 2)
        opened.write(bytes(file.stat().st_size // 7))
    found, damage = intact(file)
    assert len(set(found) & set(whole)) > 0.6 * len(whole) and whole[-1] in found
    assert "skipped" in damage[0]


def start(bag, *flags, **options):
    command = [sys.executable, "-m", "stereo_conf_node", "bag", bag, *flags]
    pipes = dict(stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return subprocess.Popen(list(map(str, command)), cwd=pairs.ROOT, **pipes, **options)


def hear_hang_ups():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may be running under nohup


@pytest.fixture(scope="module")
def long_bag(tmp_path_factory):
    return record_frames(tmp_path_factory.mktemp("long") / "in", range(600))


@pytest.mark.parametrize(
    ("number", "storage"),
    [
        (signal.SIGINT, "mcap"),
        (signal.SIGHUP, "sqlite3"),
        (signal.SIGKILL, "sqlite3"),
        (signal.SIGKILL, "mcap"),
    ],
)
def test_a_signal_leaves_the_frames_so_far(tmp_path, long_bag, number, storage):
    out = tmp_path / "out"
    process = start(long_bag, out, "--storage", storage, preexec_fn=hear_hang_ups)
    file = out / f"out_0{SUFFIXES[storage]}"
    while not (file.exists() and file.stat().st_size > 20e6):
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(number)
    _, said = process.communicate()
    if number != signal.SIGKILL:
        assert "interrupted" in said and process.returncode == 128 + number
        assert len(frames(out)) == len(read(out, "/confidence")) < 600
    found = collections.Counter(topic for topic, _, _ in intact(out)[0])
    listed = InputBag(out).listed_counts
    assert found["/points2"] > 12 and set(listed) == set(found)
    # Only the last 4 MB, which hold five frames, may be in the file and not yet counted.
    assert all(0 <= found[topic] - listed[topic] <= 5 for topic in found)


def listed_in_metadata(bag):
    file = bag / "metadata.yaml"
    fields = yaml.safe_load(file.read_text()) if file.exists() else None
    topics = fields["rosbag2_bagfile_information"]["topics_with_message_count"] if fields else []
    return {topic["topic_metadata"]["name"]: topic["message_count"] for topic in topics}


@BOTH_STORAGES
def test_a_slow_stream_reaches_the_disk_without_more_to_push_it(tmp_path, storage):
    with OutputBag(tmp_path / "out", storage) as out:
        out.write("/left/image_rect", START, camera_messages(0)["/left/image_rect"])
        deadline = time.monotonic() + 30
        for count in 1, 2:
            while listed_in_metadata(tmp_path / "out") != {"/left/image_rect": count}:
                assert time.monotonic() < deadline
                time.sleep(0.01)
            assert len(intact(tmp_path / "out")[0]) == count
            out.write("/left/image_rect", START, camera_messages(0)["/left/image_rect"])


def with_room(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@BOTH_STORAGES
def test_a_full_disk_is_one_line_and_leaves_a_valid_bag(tmp_path, long_bag, storage):
    process = start(
        long_bag, tmp_path / "out", "--storage", storage, preexec_fn=with_room(15 << 20)
    )
    (line,) = process.communicate()[1].splitlines()
    assert f"cannot write {tmp_path / 'out'}" in line and process.returncode == 1
    numbers = frames(tmp_path / "out")
    assert numbers == list(range(len(numbers))) and len(numbers) > 8


@pytest.mark.parametrize("name", ["v.avi", "v.mp4"])
def test_a_video_that_does_not_fit_is_an_error(tmp_path, name):
    bag = record_frames(tmp_path / "in", range(100))
    flags = "--topics", "depth/camera_info", "--carry", "--video", tmp_path / name
    process = start(bag, tmp_path / "out", *flags, preexec_fn=with_room(1 << 20))
    (line,) = process.communicate()[1].splitlines()
    assert f"{name} could not be written" in line and process.returncode == 1
