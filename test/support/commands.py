"""Scenes on disk, for the commands to read."""

import cv2
import numpy as np

from stereo_conf_node.simulation import Sensor, furnished_room

SENSOR = Sensor(320, 200)


def write_scene(folder, seed=0, layout="ours", byte_order="<"):
    left, right, truth, _ = SENSOR.capture(furnished_room(500 + seed), seed=seed)
    truth = np.rint(truth * 256) / 256
    truth[:10] = 0
    folder.mkdir(parents=True)
    if layout == "ours":
        files = {"left.png": left, "right.png": right, "disp.png": (truth * 256).astype("u2")}
        (folder / "scene.json").write_text('{"ndisp": 32}')
    else:
        files = {"im0.png": np.dstack([left] * 3), "im1.png": np.dstack([right] * 3)}
        scale = "-0.003922" if byte_order == "<" else "1.0"
        rows = np.where(truth > 0, truth, np.inf)[::-1].astype(f"{byte_order}f4")
        (folder / "disp0GT.pfm").write_bytes(f"Pf\n320 200\n{scale}\n".encode() + rows.tobytes())
        ndisp = 320 if layout == "eth3d" else 32
        (folder / "calib.txt").write_text(f"cam0=[1 0 2; 0 1 3; 0 0 1]\r\nndisp={ndisp}\r\n")
    for name, image in files.items():
        cv2.imwrite(str(folder / name), image)
    return folder
