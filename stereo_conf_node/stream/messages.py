"""Fills the output messages, in the classes of either rclpy or rosbags."""

import abc
import functools
from typing import Any, Iterable, Iterator, List, NamedTuple, Sequence, Set, Tuple

import numpy as np

from ..backends.constants import PIXEL_STEPS
from ..backends.engine import POINT
from ..camera import Camera
from ..settings import Settings
from .pairing import LEFT, RIGHT, SIDES
from .processor import Frame, RectifiedPair


class Topic(NamedTuple):
    type_name: str
    output: str = ""  # the array of the Result that it carries


# In the order of publishing: the small cloud first, as obstacle avoidance waits for it.
TOPICS = {
    "map_points": Topic("sensor_msgs/msg/PointCloud2", "map_points"),
    "points2": Topic("sensor_msgs/msg/PointCloud2", "points"),
    "depth/image": Topic("sensor_msgs/msg/Image", "depth"),
    "depth/left_image": Topic("sensor_msgs/msg/Image", "left_image"),
    "depth/camera_info": Topic("sensor_msgs/msg/CameraInfo"),
    "disparity": Topic("stereo_msgs/msg/DisparityImage", "parallax"),
    "confidence": Topic("sensor_msgs/msg/Image", "confidence"),
}
# In the order of `Messages.inputs`.
DARK_TOPICS = {
    **{f"dark/{side}/camera_info": Topic("sensor_msgs/msg/CameraInfo") for side in SIDES},
    **{f"dark/{side}/image_rect": Topic("sensor_msgs/msg/Image") for side in SIDES},
}
OFFLINE_TOPICS = {**TOPICS, **DARK_TOPICS, "certified": Topic("sensor_msgs/msg/Image", "certified")}
LIVE_TOPICS = {**TOPICS, **DARK_TOPICS, "preview": Topic("sensor_msgs/msg/Image")}
PREVIEW_OUTPUTS = {"disparity", "confidence", "trusted", "left_image"}
# By an array's type and its number of dimensions.
_ENCODINGS = {
    (np.float32, 2): "32FC1",
    (np.uint8, 2): "mono8",
    (np.uint8, 3): "bgr8",
    (np.uint16, 2): "mono16",
}
_FIELD_TYPES = {"float32": 7, "uint8": 2}
_BLACK, _WHITE = np.uint8(0), np.uint8(255)
_CELL_REACH = 2  # pixels by which an answer can stand outside its cell


def outputs_for(topics: Iterable[str]) -> Set[str]:
    """The arrays that the matcher must build for these topics."""
    return {OFFLINE_TOPICS[topic].output for topic in topics} - {""}


class Messages(abc.ABC):
    @abc.abstractmethod
    def make(self, type_name: str, **fields: Any) -> Any:
        """A message from all of its fields. Its `data` is a view, which it need not copy."""

    def outputs(
        self, frame: Frame, topics: Iterable[str], settings: Settings
    ) -> Iterator[Tuple[str, Any]]:
        """Each topic's message, where the frame has what it takes."""
        header, result, camera = frame.header, frame.result, frame.camera
        for topic in topics:
            output = OFFLINE_TOPICS[topic].output
            array: Any = getattr(result, output, None)
            if topic == "depth/camera_info" and camera:
                yield topic, self.camera_info(header, frame.shape, camera)
            elif array is None:
                continue
            elif array.dtype == POINT:
                yield topic, self._cloud(header, array)
            elif output == "parallax" and camera:
                yield topic, self._disparity(header, array, camera, settings)
            else:
                pixels = np.where(array, _WHITE, _BLACK) if array.dtype == bool else array
                yield topic, self.image(header, pixels)

    def dark(self, pair: RectifiedPair, topics: Iterable[str]) -> List[Tuple[str, Any]]:
        """The message for each of those topics that is one of DARK_TOPICS."""
        infos, images = self.inputs(*pair)
        return [one for one in zip(DARK_TOPICS, infos + images) if one[0] in topics]

    def inputs(
        self, header: Any, pair: Sequence[np.ndarray], camera: Camera
    ) -> Tuple[List[Any], List[Any]]:
        """What a camera publishes: both calibrations, and both images."""
        right = camera._replace(cx=camera.cx - camera.cx_offset)
        infos = [
            self.camera_info(header, pair[LEFT].shape, camera),
            self.camera_info(header, pair[RIGHT].shape, right, camera.baseline),
        ]
        return infos, [self.image(header, image) for image in pair]

    def image(self, header: Any, pixels: np.ndarray) -> Any:
        return self.make(
            "sensor_msgs/msg/Image",
            header=header,
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding=_ENCODINGS[pixels.dtype.type, pixels.ndim],
            is_bigendian=0,
            step=pixels.nbytes // len(pixels),
            data=_bytes_of(pixels),
        )

    def camera_info(
        self, header: Any, shape: Tuple[int, ...], camera: Camera, x: float = 0.0
    ) -> Any:
        """Of a rectified camera `x` metres to the right of the pair's origin."""
        k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
        return self.make(
            "sensor_msgs/msg/CameraInfo",
            header=header,
            height=shape[0],
            width=shape[1],
            distortion_model="plumb_bob",
            d=np.zeros(5),
            k=k.ravel(),
            r=np.eye(3).ravel(),
            p=np.column_stack([k, [0 - camera.fx * x, 0, 0]]).ravel(),
            binning_x=0,
            binning_y=0,
            roi=self._region(0, 0, 0),
        )

    @functools.lru_cache(maxsize=4)  # noqa: B019 (a program has one or two, for its whole life)
    def _point_fields(self) -> List[Any]:
        return [
            self.make(
                "sensor_msgs/msg/PointField",
                name=name,
                offset=offset,
                datatype=_FIELD_TYPES[dtype.name],
                count=1,
            )
            for name, (dtype, offset, *_) in (POINT.fields or {}).items()
        ]

    def _cloud(self, header: Any, points: np.ndarray) -> Any:
        return self.make(
            "sensor_msgs/msg/PointCloud2",
            header=header,
            height=1,
            width=len(points),
            fields=self._point_fields(),
            is_bigendian=False,
            point_step=POINT.itemsize,
            row_step=points.nbytes,
            data=_bytes_of(points),
            is_dense=True,
        )

    def _disparity(
        self, header: Any, pixels: np.ndarray, camera: Camera, settings: Settings
    ) -> Any:
        lowest, highest = settings.min_disparity, settings.max_disparity
        height, width = pixels.shape
        start = min(max(lowest - _CELL_REACH, 0), width)
        stop = max(min(width + highest + _CELL_REACH, width), start)
        return self.make(
            "stereo_msgs/msg/DisparityImage",
            header=header,
            image=self.image(header, pixels),
            f=float(camera.fx),
            t=float(camera.baseline),
            valid_window=self._region(start, stop - start, height),
            min_disparity=float(lowest - camera.cx_offset),
            max_disparity=float(highest - camera.cx_offset),
            delta_d=1 / PIXEL_STEPS,
        )

    @functools.lru_cache(maxsize=8)  # noqa: B019
    def _region(self, x: int, width: int, height: int) -> Any:
        return self.make(
            "sensor_msgs/msg/RegionOfInterest",
            x_offset=x,
            y_offset=0,
            height=height,
            width=width,
            do_rectify=False,
        )


def _bytes_of(array: np.ndarray) -> np.ndarray:
    """Uncopied: each frame has arrays of its own, which nothing writes to again."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
