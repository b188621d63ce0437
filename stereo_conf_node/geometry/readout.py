"""Binning and ROI, and whether a calibration already contains them.

CameraInfo should give the whole sensor's size, K and P. But a camera that was calibrated while
binned or cropped has the image's, and drivers send those with the binning and ROI as well. The
principal point tells which: it lies near the middle of the sensor.
"""

from typing import List, NamedTuple, Tuple

import numpy as np

Pixels = Tuple[int, int]  # across, down

OFF_CENTRE = 0.1  # how far from the middle K's principal point may lie, as a share of the size


class Readout(NamedTuple):
    """The part of the sensor that an image shows."""

    sensor: Pixels
    size: Pixels  # of the image
    offset: Pixels = (0, 0)  # in the sensor's pixels
    binning: Pixels = (1, 1)
    # What K and P contain already.
    known_offset: Pixels = (0, 0)
    known_binning: Pixels = (1, 1)
    unclear: bool = False  # whether they seem to contain something, and it is not clear what

    def to_sensor(self) -> np.ndarray:
        """The matrix that takes K or P into the sensor's pixels."""
        (across, down), (left, top) = self.known_binning, self.known_offset
        return np.array([[across, 0, left], [0, down, top], [0, 0, 1]], float)

    def describe(self) -> str:
        return "binning {}x{} and an ROI from {}, {}".format(*self.binning, *self.offset)


def readouts(
    size: Pixels, centre: Tuple[float, float], offset: Pixels, roi_size: Pixels, binning: Pixels
) -> List[Readout]:
    """One for each size of image that CameraInfo's fields can mean. `centre` is cx and cy."""
    binning = max(binning[0], 1), max(binning[1], 1)
    roi = roi_size[0] or size[0], roi_size[1] or size[1]
    image = roi[0] // binning[0], roi[1] // binning[1]
    unbinned = size[0] * binning[0], size[1] * binning[1]
    ends = offset[0] + roi[0], offset[1] + roi[1]
    if not all(size) or (not any(offset) and binning == (1, 1)):
        return [Readout(size, image, offset, binning)]
    if ends[0] <= size[0] and ends[1] <= size[1]:
        found = [_placed(Readout(size, image, offset, binning), centre)]
        if roi == size:  # only the image can tell whether the size is binned already
            found.append(_placed(Readout(unbinned, size, offset, binning), centre))
        return found
    if size not in (image, roi):
        return [_placed(Readout(unbinned, image, offset, binning), centre)]
    # The size is the crop's, so the sensor's is unknown. Most crops are central.
    sensor = ends[0] + offset[0], ends[1] + offset[1]
    return [_placed(Readout(sensor, image, offset, binning), centre, presume_standard=False)]


def _placed(
    standard: Readout, centre: Tuple[float, float], presume_standard: bool = True
) -> Readout:
    def off_centre(readout: Readout) -> float:
        axes = zip(centre, readout.known_binning, readout.known_offset, readout.sensor)
        return max(abs((c * factor + start) / side - 0.5) for c, factor, start, side in axes)

    best = min(
        (
            standard._replace(known_offset=offset, known_binning=binning)
            for offset in ((0, 0), standard.offset)
            for binning in ((1, 1), standard.binning)
        ),
        key=off_centre,
    )
    # A small offset moves the principal point no further than a lens's mounting does.
    if presume_standard and (off_centre(standard) <= OFF_CENTRE or best == standard):
        return standard
    return best._replace(unclear=off_centre(best) > OFF_CENTRE)
