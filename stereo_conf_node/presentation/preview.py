"""Pictures of a result, for people."""

from typing import Sequence

import cv2
import numpy as np

from ..result import Result


def preview(left: np.ndarray, result: Result) -> np.ndarray:
    """The left image, every answer, the confidence and the trusted answers, as one BGR image."""
    sample = result.disparity[result.trusted if result.trusted.any() else result.confidence > 0]
    span = np.percentile(sample[::7], [0.5, 99.5]).tolist() if len(sample) else (0, 1)
    answers = coloured(result.disparity, span)
    verdict = f"trusted: {result.trusted_share:.0%}" if result.usable else "frame refused"
    confidence = cv2.applyColorMap(result.confidence, cv2.COLORMAP_VIRIDIS)
    panels = [
        captioned(cv2.cvtColor(left, cv2.COLOR_GRAY2BGR), "left image"),
        captioned(answers, "every answer"),
        captioned(confidence, "confidence"),
        captioned(answers * result.trusted[..., None], verdict),
    ]
    return np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])


def coloured(disparity: np.ndarray, span: Sequence[float]) -> np.ndarray:
    """Far is blue, near is red, and no answer is black."""
    share = (np.nan_to_num(disparity) - span[0]) / max(span[1] - span[0], 1)
    colours = cv2.applyColorMap((20 + 225 * share.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_JET)
    return colours * np.isfinite(disparity)[..., None]


def captioned(image: np.ndarray, text: str) -> np.ndarray:
    banner = np.zeros((28, image.shape[1], 3), np.uint8)
    cv2.putText(
        banner, text, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA
    )
    return np.vstack([banner, image])
