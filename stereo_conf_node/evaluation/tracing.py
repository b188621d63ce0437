"""Watches a matcher's stages, for timing them, testing them and fitting to what they find."""

import copy
import time
from typing import Any, Callable, Dict, List

from ..backends.engine import Engine, Staged
from ..matcher import Matcher
from ..result import Result


class Trace:
    """Stands between a matcher and its engine, and waits for each stage to finish."""

    def __init__(self, matcher: Matcher) -> None:
        self.values: Dict[str, List[Any]] = {}  # what each stage returned in the last frame
        self.seconds: Dict[str, float] = {}  # what each took, over all scales
        self._engine = matcher.engine
        self._matcher = copy.copy(matcher)
        self._matcher.engine = self  # type: ignore[assignment]

    def match(self, *arguments: Any, **keywords: Any) -> Result:
        """As Matcher.match."""
        self.values, self.seconds = {}, {}
        return self._matcher.match(*arguments, **keywords)

    def run(self, stages: Callable[..., Staged], *arguments: Any) -> Staged:
        """One by one, where a GPU would launch them all at once."""
        return stages(self, *arguments)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._engine, name)
        if name not in Engine.__abstractmethods__:  # which are the stages
            return member

        def traced(*arguments: Any) -> Any:
            started = time.perf_counter()
            value = member(*arguments)
            self._engine.wait()
            self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - started
            self.values.setdefault(name, []).append(value)
            return value

        return traced
