"""Page-locked memory for downloads, of which a process may hold only so much."""

import weakref
from typing import Any, Callable, Dict, List, Optional

import numpy as np

# Results of one output that can be pinned at once: the node is filling one while it still holds the
# last, and the preview may hold a third.
_MOST_BLOCKS = 3


class _Block:
    def __init__(self, memory: np.ndarray) -> None:
        self._memory = memory
        self._borrower: Callable[[], Optional[np.ndarray]] = lambda: None

    @property
    def is_free(self) -> bool:
        return self._borrower() is None

    def lend(self) -> np.ndarray:
        # Through a memoryview, so that every view of the loan keeps the loan alive.
        loan = np.frombuffer(self._memory.data, np.uint8)
        self._borrower = weakref.ref(loan)
        return loan


class PinnedBuffers:
    """Lends a few blocks for each of the GPU's buffers, and frees them with that buffer."""

    def __init__(self, allocate: Callable[[int], np.ndarray]) -> None:
        self._allocate = allocate
        self._blocks: Dict[int, List[_Block]] = {}

    def lend(self, buffer: Any) -> Optional[np.ndarray]:
        """As many bytes as `buffer` has, or None while kept results hold all of its blocks."""
        if id(buffer) not in self._blocks:
            self._blocks[id(buffer)] = []
            weakref.finalize(buffer, self._blocks.pop, id(buffer))
        blocks = self._blocks[id(buffer)]
        for block in blocks:
            if block.is_free:
                return block.lend()
        if len(blocks) == _MOST_BLOCKS:
            return None
        blocks.append(_Block(self._allocate(buffer.nbytes)))
        return blocks[-1].lend()
