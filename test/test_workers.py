"""The CPU back end's threads."""

import threading
import time

import pytest
from support import pairs

from stereo_conf_node import Matcher
from stereo_conf_node.backends.cpu.workers import Workers


@pytest.mark.parametrize("threads", [1, 2, 3, 8, 64])
@pytest.mark.parametrize(("scale", "busy"), [(0, 0.0), (0, 0.72), (1, 0.0)])
def test_bands_cover_each_row_once(threads, scale, busy):
    for rows in (1, 47, 48, 240, 541):
        bands = Workers(None, threads).bands(rows, scale, busy)
        assert [row for band in bands for row in range(*band)] == list(range(rows))
        assert len(bands) <= threads


def test_the_caller_takes_over_what_busy_threads_cannot_start():
    workers, release = Workers(None, 2), threading.Event()
    blocking = workers.start(lambda _: release.wait(60), [0, 1])
    assert workers.each(lambda _: threading.get_ident(), [0, 1]) == [threading.get_ident()] * 2
    release.set()
    assert blocking.finish() == [True, True]


def test_an_interrupted_frame_leaves_no_thread_at_work(monkeypatch):
    from stereo_conf_node.backends.cpu import search

    pair, matcher = pairs.shifted(120, 200, 9), Matcher(backend="cpu", threads=2)
    expected, started, finished = matcher.match(*pair), threading.Event(), []

    def slow_search(*_):
        started.set()
        time.sleep(0.05)
        finished.append(True)

    def interrupt(_):
        assert started.wait(60)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(search, "_search", slow_search)
        patch.setattr(matcher.engine, "shrink", interrupt)
        matcher.match(*pair)
    assert finished and matcher.match(*pair).disparity.tobytes() == expected.disparity.tobytes()
