"""Watches a matcher's stages, for timing them, testing them and fitting to what they find."""

import copy
import time
from typing import Any, Dict

from ..backends.engine import Engine
from ..matcher import Matcher
from ..result import Result


class Trace:
    """Stands between a matcher and its engine, and waits for each stage to finish."""

    def __init__(self, matcher: Matcher) -> None:
        self.values: Dict[str, Any] = {}  # what each stage last returned
        self.seconds: Dict[str, float] = {}  # what each took in the last frame
        self._engine = matcher.engine
        self._matcher = copy.copy(matcher)
        self._matcher.engine = self  # type: ignore[assignment]

    def match(self, *arguments: Any, **keywords: Any) -> Result:
        """As Matcher.match."""
        self.seconds = {}
        return self._matcher.match(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._engine, name)
        if name not in Engine.__abstractmethods__:  # which are the stages
            return member

        def traced(*arguments: Any) -> Any:
            started = time.perf_counter()
            self.values[name] = member(*arguments)
            self._engine.wait()
            self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - started
            return self.values[name]

        return traced
