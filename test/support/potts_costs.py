import cv2
import numpy as np


def window_costs(left, right, count):
    """The 9x9 mean of squared differences, with x - d clamped to 0."""
    columns = np.arange(left.shape[1])
    squares = (
        (left - right[:, np.maximum(columns - d, 0)].astype(float)) ** 2 for d in range(count)
    )
    means = [cv2.blur(square, (9, 9), borderType=cv2.BORDER_REPLICATE) for square in squares]
    return np.rint(np.dstack(means)).astype(np.int32)
