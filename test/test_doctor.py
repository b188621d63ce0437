import os
import subprocess
import sys

import pytest
from support import oracle
from support.pairs import ROOT

from stereo_conf_node.doctor import jetson, packages, ros
from stereo_conf_node.doctor.finding import FAIL, OK, WARN
from stereo_conf_node.doctor.matcher import (
    KNOWN_CAMERA,
    KNOWN_CHECKSUM,
    check_matcher,
    checksum,
    known_pair,
)
from stereo_conf_node.matcher import program_for
from stereo_conf_node.model import load_model
from stereo_conf_node.selection import projection_for, selection_for
from stereo_conf_node.settings import Settings


def test_the_known_checksum_is_the_oracles_and_every_back_ends(make_matcher):
    """It also shows that the TX2's Python and a current one give the same bytes."""
    pair, settings = known_pair(), Settings()
    choice = selection_for(settings, KNOWN_CAMERA), projection_for(KNOWN_CAMERA, pair[0].shape)
    expected = oracle.match(*pair, program_for(settings), *choice)
    assert expected["trusted"].mean() > 0.3 and checksum(expected) == KNOWN_CHECKSUM
    assert checksum(make_matcher().match(*pair, KNOWN_CAMERA)._asdict()) == KNOWN_CHECKSUM


def test_wrong_kernels_fail(emulate, monkeypatch):
    emulate()
    model = load_model()
    slightly_off = {name: layer._replace(biases=layer.biases + 64) for name, layer in model.items()}
    monkeypatch.setattr("stereo_conf_node.matcher.load_model", lambda _: slightly_off)
    found = [(finding.verdict, finding.subject) for finding in check_matcher(True)]
    assert found == [(OK, "back end"), (FAIL, "kernels")]


def test_no_back_end_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setitem(sys.modules, "numba", None)
    (finding,) = check_matcher(True)
    assert finding.verdict == FAIL and "CuPy" in finding.fact


def test_a_slowed_jetson(tmp_path):
    assert not list(jetson.check_jetson(tmp_path))
    gpu = tmp_path / "sys/class/devfreq/17000000.gp10b"
    gpu.mkdir(parents=True)
    (gpu / "available_frequencies").write_text("114750000 854250000 1300500000\n")
    for lowest, highest, verdict in ((114750000, 854250000, WARN), (1300500000, 1300500000, OK)):
        (gpu / "min_freq").write_text(f"{lowest}\n")
        (gpu / "max_freq").write_text(f"{highest}\n")
        power, clocks = jetson.check_jetson(tmp_path)
        assert power.verdict == clocks.verdict == verdict
        assert ("nvpmodel" in power.fix) == ("jetson_clocks" in clocks.fix) == (verdict == WARN)


@pytest.mark.parametrize(
    ("module", "source", "fact", "fix"),
    [
        ("cv2", "raise ImportError('numpy.core.multiarray failed')", "multiarray", '"numpy<'),
        ("numpy", "import os; os.kill(os.getpid(), 4)", "dies of SIGILL", "OPENBLAS_CORETYPE"),
        ("numpy", "raise ModuleNotFoundError('no numpy', name='numpy')", "no numpy", ".[cpu]"),
    ],
)
def test_a_broken_package_is_named_and_survived(tmp_path, module, source, fact, fix):
    (tmp_path / f"{module}.py").write_text(source)
    environment = dict(os.environ, PYTHONPATH=os.pathsep.join([str(tmp_path), str(ROOT)]))

    def run(command):
        arguments = [sys.executable, "-m", "stereo_conf_node", command]
        pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, universal_newlines=True)
        done = subprocess.run(arguments, env=environment, cwd=str(tmp_path), **pipes)
        assert done.returncode == 1 and "Traceback" not in done.stdout, done.stdout
        return done.stdout

    report = run("doctor")
    assert fact in report and fix in report and " ROS " in report
    if "Error" in source:
        assert "doctor" in run("bench") or fix in run("bench")


def test_a_system_that_refuses_pip_gets_a_venv(tmp_path, monkeypatch):
    monkeypatch.setattr(packages.sysconfig, "get_path", lambda _: str(tmp_path))
    monkeypatch.setattr(sys, "prefix", sys.base_prefix)
    assert packages.pip_install("numba") == "pip install numba"
    (tmp_path / "EXTERNALLY-MANAGED").touch()
    assert packages.pip_install("numba").startswith("python3 -m venv --system-site-packages")


@pytest.mark.parametrize(
    ("middleware", "variable", "rmem_max", "fix"),
    [
        ("rmw_fastrtps_cpp", "", 212992, ""),
        ("rmw_fastrtps_cpp", "FASTRTPS_DEFAULT_PROFILES_FILE", 212992, "copy both transports"),
        ("rmw_cyclonedds_cpp", "CYCLONEDDS_URI", 212992, "export RMW_IMPLEMENTATION"),
        ("rmw_cyclonedds_cpp", "", 1 << 24, "start each subscriber"),
        ("rmw_cyclonedds_cpp", "CYCLONEDDS_URI", 1 << 24, ""),
    ],
)
def test_the_middleware(middleware, variable, rmem_max, fix):
    finding = ros.check_middleware(middleware, {"ROS_DISTRO": "humble", variable: "x"}, rmem_max)
    assert finding.verdict == (WARN if fix else OK) and finding.fix.startswith(fix)


def test_shared_memory_a_camera_without_the_profile_and_another_user(tmp_path, monkeypatch):
    def fixes(folder=tmp_path):
        return " ".join(finding.fix for finding in ros.check_shared_memory(folder, "humble"))

    assert "--ipc=host" in fixes(tmp_path / "none")
    segment = tmp_path / "fastrtps_0123456789abcdef"
    segment.write_bytes(bytes(549_408))
    assert "start the camera with FASTRTPS_DEFAULT_PROFILES_FILE=" in fixes()
    segment.write_bytes(bytes(2_000_000))
    assert fixes() == ""
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert "run all as one user" in fixes()


def test_an_old_realsense_driver_and_foxys_recorder():
    assert "reads /camera/infra1" in next(ros.check_realsense((4, 51, 1))).fact
    assert "reads /camera/camera/infra1" in next(ros.check_realsense((4, 55, 1))).fact
    assert not list(ros.check_realsense(())) and not list(ros.check_recording("humble"))
    assert next(ros.check_recording("foxy")).verdict == WARN
