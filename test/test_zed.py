import cv2
import numpy as np
import pytest
from support import cameras, pairs, rigs

from stereo_conf_node import Camera, InputError, Lens, Lenses
from stereo_conf_node.cli import main
from stereo_conf_node.formats.calibration_files import read_calibrations
from stereo_conf_node.geometry.calibration import at_size, stereo_camera

MODES = {
    "2K": (2208, 1242, 1400),
    "FHD": (1920, 1080, 1400),
    "HD": (1280, 720, 700),
    "VGA": (672, 376, 350),
}
TURN, SHIFT = (0.004, 0.009, -0.002), (-0.12, 0.0004, -0.0007)
PLAIN = dict(k1=-0.17, k2=0.026)
RATIONAL = dict(k1=0.5, k2=0.1, p1=0.001, p2=-0.002, k3=0.01, k4=0.7, k5=0.2, k6=0.02)
FISHEYE = dict(k1=0.05, k2=-0.02, k3=0.01, k4=-0.003)


def lens(mode, side):
    width, height, focal = MODES[mode]
    return Lens(focal + side, focal + 2, width / 2 + 9 * side, height / 2 - 4 * side)


def factory_file(folder, finer=None, turn=TURN, shift=SHIFT):
    sections = {"STEREO": dict(Baseline=-1000 * shift[0], TY=1000 * shift[1], TZ=1000 * shift[2])}
    for mode in MODES:
        sections["STEREO"].update(zip((f"{name}_{mode}" for name in ("RX", "CV", "RZ")), turn))
        for side, name in enumerate(("LEFT", "RIGHT")):
            pinhole = zip(("fx", "fy", "cx", "cy"), lens(mode, side))
            sections[f"{name}_CAM_{mode}"] = dict(pinhole, **PLAIN)
            sections.update({f"{name}_DISTO": finer} if finer else {})
    text = "\r\n".join(
        f"[{title}]\r\n" + "".join(f"{name}={value} ; a note\r\n" for name, value in values.items())
        for title, values in sections.items()
    )
    (folder / "SN1.conf").write_bytes(text.encode("utf-8-sig"))
    return folder / "SN1.conf"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("finer", [None, RATIONAL, FISHEYE], ids=["plain", "rational", "fisheye"])
def test_each_resolution_and_model_gives_the_true_distance(tmp_path, mode, finer):
    project = rigs.through_fisheye if finer is FISHEYE else rigs.through_pinhole
    d = list(finer.values()) if finer else [*PLAIN.values(), 0, 0]
    points = rigs.POINT, (rigs.pose(*SHIFT, TURN) @ [*rigs.POINT, 1])[:3]
    pixels = [project(point, lens(mode, side).matrix, d) for side, point in enumerate(points)]
    both = read_calibrations(*[factory_file(tmp_path, finer)] * 2)
    assert rigs.distance(both, pixels, MODES[mode][1::-1]) == rigs.TRUE_DISTANCE


def test_match_takes_the_images_resolution(tmp_path):
    file = factory_file(tmp_path, turn=(0, 0, 0), shift=(-0.12, 0, 0))
    lenses = Lenses(*(lens("VGA", n)._replace(distortion=[*PLAIN.values(), 0, 0]) for n in (0, 1)))
    raw = cameras.raw(pairs.shifted(376, 672, 18), Camera(300, 300, 336, 188, 0.12), lenses)
    images = [str(tmp_path / name) for name in ("l.png", "r.png")]
    for name, image in zip(images, raw):
        cv2.imwrite(name, image)
    files = [f"--{side}-calibration={file}" for side in ("left", "right")]
    assert main(["match", *images, f"-o={tmp_path}", *files]) == 0
    depth = cv2.imread(str(tmp_path / "depth.tiff"), cv2.IMREAD_UNCHANGED)
    assert np.nanquantile(depth, [0.05, 0.95]) == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(
    ("old", "new", "shape", "message"),
    [
        ("", "", (720, 2560), "both views, so split"),
        ("", "", (360, 640), "1280x720 or 672x376 and the images are 640x360"),
        ("k1=-0.17", "k1=-0,17", (720, 1280), "'k1' holds something other than numbers"),
        ("CV_HD", "CW_HD", (720, 1280), "STEREO has no 'CV_HD'"),
        ("k2=0.026", "k2", (720, 1280), "damaged ZED file"),
    ],
)
def test_what_does_not_fit_is_named(tmp_path, old, new, shape, message):
    file = factory_file(tmp_path)
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(InputError, match=message):
        stereo_camera(*at_size(*read_calibrations(file, file), shape), shape)
