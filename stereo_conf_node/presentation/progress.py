"""Progress bars, on a terminal only."""

import functools

from tqdm import tqdm

progress = functools.partial(tqdm, disable=None)
