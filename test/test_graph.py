"""A frame on a GPU is one graph. Whatever changes between frames, it gives the CPU's bytes."""

import numpy as np
import pytest
from support import cameras, pairs

from stereo_conf_node import Camera, Matcher
from stereo_conf_node.backends.cuda.graph import Signatures, side_by_side

CAMERA = Camera(200.0, 200.0, 79.5, 39.5, 0.05)
PLANE = pairs.noisy(pairs.shifted(80, 160, 10))
CLUTTER = pairs.cluttered(80, 160, 3, 20)


def calls(log):
    return [entry[0] for entry in log if entry[0] != "download"]


@pytest.fixture(params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def on_both(request, emulate):
    """Matches on a GPU and on the CPU, and demands the same bytes."""
    pytest.importorskip("numba")
    if request.param == "emulator":
        emulate(1)
    matchers = Matcher(backend="cuda"), Matcher(backend="cpu")

    def match(*arguments, settings=(), **keywords):
        for matcher in matchers:
            matcher.configure(**dict(settings))
        result, expected = (matcher.match(*arguments, **keywords) for matcher in matchers)
        pairs.assert_same_result(result, expected)
        return result

    return match


@pytest.mark.parametrize(("output", "waits"), [("confidence", 1), ("map_points", 1), ("points", 2)])
def test_a_steady_frame_is_one_upload_and_one_launch(emulate, output, waits):
    log = emulate().log
    matcher = Matcher(backend="auto")
    assert matcher.backend == "cuda"
    matcher.match(*PLANE, CAMERA, [output])
    log.clear()
    array = getattr(matcher.match(*PLANE, CAMERA, [output]), output)
    assert calls(log) == ["upload", "graph"] + waits * ["wait"]
    assert log[0] == ("upload", 2 * PLANE[0].size)
    downloaded = sum(entry[1] for entry in log if entry[0] == "download")
    room = 160_000 if output == "map_points" else array.nbytes
    assert 0 < downloaded - room < 2_000  # the rest is the summary and the probes


def test_live_settings_and_a_new_camera(on_both):
    clouds = [
        on_both(*CLUTTER, camera, settings=settings).map_points.tobytes()
        for camera, settings in [
            (CAMERA, {}),
            (CAMERA, dict(max_depth=0.8)),
            (CAMERA, dict(voxel_size=0.3, cloud_step=2)),
            (CAMERA._replace(fx=120.0, cx=0.0), {}),
            (CAMERA, dict(max_depth=100, voxel_size=0.05, cloud_step=1)),
        ]
    ]
    assert len(set(clouds)) == 4 and clouds[0] == clouds[-1]


def test_outputs_that_come_and_go(on_both):
    """As subscribers do. Graphs that were recorded for one pair must serve another."""
    for pair in PLANE, CLUTTER:
        for outputs in ["map_points"], ["points", "depth"], ["parallax", "map_points"], []:
            assert on_both(*pair, CAMERA, outputs).trusted_share > 0.2


def test_a_new_size(on_both):
    for pair in PLANE, pairs.noisy(pairs.shifted(51, 99, 7)), CLUTTER:
        assert on_both(*pair, CAMERA).trusted_share > 0.2


def test_a_new_row_correction(on_both):
    for down in 0, 1, -1, 0:
        result = on_both(*cameras.knocked(PLANE, down), CAMERA)
        assert result.row_error == pytest.approx(abs(down), abs=0.15)


def test_only_a_new_request_is_captured(emulate):
    log = emulate().log
    matcher = Matcher()
    for outputs in ["depth"], ["trusted"]:
        matcher.match(*cameras.knocked(PLANE, 1), CAMERA, outputs)
    log.clear()
    for down, outputs in (2, ["depth"]), (1, ["trusted"]):
        assert matcher.match(*cameras.knocked(PLANE, down), CAMERA, outputs).usable
    assert not {"capture", "allocate", "launch"} & set(calls(log))


def test_few_graphs_are_kept(emulate):
    log = emulate().log
    matcher, pair = Matcher(scales=1), pairs.shifted(16, 48, 5)
    captured = []
    for max_depth in [*range(1, 9), 8, 3, 1]:
        matcher.configure(max_depth=max_depth)
        log.clear()
        matcher.match(*pair, CAMERA, [])
        captured.append("capture" in calls(log))
    assert captured[8:] == [False, False, True]


@pytest.mark.parametrize(("seed", "searches"), [(0, 1), (1, 3)])
def test_the_searches_run_side_by_side_except_on_a_tx2(emulate, seed, searches):
    log = emulate(seed).log
    Matcher().match(*PLANE)
    nodes = next(entry[1] for entry in log if entry[0] == "capture")
    reductions = [node for node in nodes if node.launch.kernel == "reduce_rows"]
    assert len({node.branch for node in reductions}) == searches


def test_launches_wait_for_exactly_those_that_share_a_written_buffer():
    signatures = Signatures("KERNEL(32)\ncopy(const int* __restrict__ from,\n  int* to, int count)")
    a, b, c, d = (object() for _ in range(4))
    copies = [(a, b), (a, c), (b, d), (c, a), (d, c)]
    nodes = side_by_side([signatures.bind("copy", (1,), (32,), (*pair, 7)) for pair in copies])
    assert [node[1:] for node in nodes] == [(0, []), (1, []), (0, []), (1, [0]), (1, [2])]
    assert type(nodes[0].launch.arguments[2]) is np.int32
