"""The files of VINS-Mono and VINS-Fusion. A camera's file is camodocal's, and holds no pose."""

from typing import Dict, Tuple

from ..errors import InputError
from ..geometry.calibration import Calibration, Lens, Numbers, same_rows
from ..geometry.rig import RawCamera
from .fields import Fields, yaml_fields
from .yaml_text import read_text


def is_camera(fields: Fields) -> bool:
    return "projection_parameters" in fields


def is_config(fields: Fields) -> bool:
    return "cam0_calib" in fields


def config_cameras(config: Fields) -> Dict[int, Fields]:
    """Each camera's own file, with its pose and topic under Kalibr's names."""
    if "cam1_calib" not in config or "body_T_cam1" not in config:
        raise InputError(f"{config.path} is VINS's config for one camera: give a stereo config")
    if any(config.each("estimate_extrinsic", optional=True)):
        raise InputError(
            f"{config.path} has estimate_extrinsic on, so VINS takes its body_T_cam0 and "
            "body_T_cam1 for guesses: set it to 0 once they are calibrated, or give the two "
            "cameras' files and set baseline"
        )
    cameras = {}
    for number in 0, 1:
        file = config.path.parent / config.text(f"cam{number}_calib")
        cameras[number] = camera = yaml_fields(read_text(file), file)
        camera.values.update(
            t_imu_cam=config.transform(f"body_T_cam{number}"),
            rostopic=config.text(f"image{number}_topic"),
        )
    return cameras


def without_poses(left_file: Fields, right_file: Fields) -> Tuple[Calibration, Calibration]:
    """Two cameras' files alone serve only for cameras that are in line as they stand."""
    left, right = (
        Calibration(*size, lens.fx, lens.fy, lens.cx, lens.cy, x=0.0, lens=lens)
        for size, lens in map(raw_camera, (left_file, right_file))
    )
    if not same_rows(left, right):
        raise InputError(
            f"{left_file.path} and {right_file.path} are VINS's files for two unlike lenses, and "
            "do not say how the cameras stand: give the config that names them, for both sides"
        )
    cause = "VINS's camera files hold none, unlike the config that names them"
    return left._replace(no_baseline=cause), right._replace(no_baseline=cause)


def raw_camera(fields: Fields) -> RawCamera:
    model = fields.text("model_type").upper()
    projection, distortion = (fields.part(f"{n}_parameters") for n in ("projection", "distortion"))
    if model == "PINHOLE":
        fx, fy, cx, cy = projection.each("fx fy cx cy")
        lens = Lens(fx, fy, cx, cy, "plumb_bob", distortion.each("k1 k2 p1 p2"))
    elif model == "KANNALA_BRANDT":
        fx, fy, cx, cy = projection.each("mu mv u0 v0")
        lens = Lens(fx, fy, cx, cy, "equidistant", projection.each("k2 k3 k4 k5"))
    elif model == "MEI":
        xi = fields.part("mirror_parameters").each("xi")
        intrinsics = xi + projection.each("gamma1 gamma2 u0 v0")
        lens = mei_lens(fields, intrinsics, distortion.each("k1 k2 p1 p2"))
    else:
        raise InputError(
            f"{fields.path} has VINS's model_type {model!r}: "
            "calibrate with PINHOLE, KANNALA_BRANDT or MEI"
        )
    return RawCamera(fields.pixels("width height"), lens)


def mei_lens(fields: Fields, intrinsics: Numbers, distortion: Numbers) -> Lens:
    """Mei's unified model. Its focal lengths become those at the centre, as other models' are."""
    xi, across, down, cx, cy = intrinsics
    if xi < 0:
        raise fields.error(f"its xi is {xi:g}, below 0")
    return Lens(across / (1 + xi), down / (1 + xi), cx, cy, "mei", (*distortion, xi))
