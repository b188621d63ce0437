"""Counts messages that differ only in their figures as one."""

import re
from collections import Counter
from typing import Dict, List, Tuple

_FIGURE = re.compile(r"(?<![\w./])(-?\d+(?:\.\d+)?)(?![\w/]|\.\w)")  # not part of a name


class Tally:
    def __init__(self) -> None:
        self.total = 0
        self._counts: Counter = Counter()  # by the words between the figures
        self._ranges: Dict[Tuple[str, ...], List[Tuple[str, str]]] = {}

    def add(self, message: str) -> None:
        parts = _FIGURE.split(message)
        words, figures = tuple(parts[::2]), parts[1::2]
        ranges = self._ranges.get(words) or zip(figures, figures)
        self._ranges[words] = [
            (min(low, new, key=float), max(high, new, key=float))
            for (low, high), new in zip(ranges, figures)
        ]
        self._counts[words] += 1
        self.total += 1

    def most_common(self, number: int) -> List[Tuple[str, int]]:
        """A figure that varied is given as its range."""
        return [(self._message(words), count) for words, count in self._counts.most_common(number)]

    def _message(self, words: Tuple[str, ...]) -> str:
        figures = [low if low == high else f"{low} to {high}" for low, high in self._ranges[words]]
        return "".join(word + figure for word, figure in zip(words, [*figures, ""]))
