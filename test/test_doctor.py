import sys

from support import oracle

from stereo_conf_node.cli import checks
from stereo_conf_node.cli.checks import FAIL, KNOWN_CAMERA, KNOWN_CHECKSUM, OK, WARN, checksum
from stereo_conf_node.matcher import program_for
from stereo_conf_node.selection import projection_for, selection_for
from stereo_conf_node.settings import Settings


def test_the_known_checksum_is_the_oracles_and_every_back_ends(make_matcher):
    """It also shows that the TX2's Python and a current one give the same bytes."""
    pair, settings = checks.known_pair(), Settings()
    choice = selection_for(settings, KNOWN_CAMERA), projection_for(KNOWN_CAMERA, pair[0].shape)
    expected = oracle.match(*pair, program_for(settings), *choice)
    assert expected["trusted"].mean() > 0.3 and checksum(expected) == KNOWN_CHECKSUM
    assert checksum(make_matcher().match(*pair, KNOWN_CAMERA)._asdict()) == KNOWN_CHECKSUM


def test_wrong_kernels_fail(emulate, monkeypatch):
    emulate()
    monkeypatch.setattr("stereo_conf_node.backends.constants.MAX_BITS", 20)
    assert [f[:2] for f in checks.check_matcher(True)] == [(OK, "back end"), (FAIL, "kernels")]


def test_no_back_end_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setitem(sys.modules, "numba", None)
    (finding,) = checks.check_matcher(True)
    assert finding.verdict == FAIL and "CuPy" in finding.fact


def test_a_slowed_jetson(tmp_path):
    assert not list(checks.check_jetson(tmp_path))
    gpu = tmp_path / "sys/class/devfreq/17000000.gp10b"
    gpu.mkdir(parents=True)
    (gpu / "available_frequencies").write_text("114750000 854250000 1300500000\n")
    for lowest, highest, verdict in ((114750000, 854250000, WARN), (1300500000, 1300500000, OK)):
        (gpu / "min_freq").write_text(f"{lowest}\n")
        (gpu / "max_freq").write_text(f"{highest}\n")
        power, clocks = checks.check_jetson(tmp_path)
        assert power.verdict == clocks.verdict == verdict
        assert ("nvpmodel" in power.fix) == ("jetson_clocks" in clocks.fix) == (verdict == WARN)


def test_no_shared_memory(tmp_path):
    assert "--ipc=host" in checks.check_shared_memory(tmp_path / "none").fix
