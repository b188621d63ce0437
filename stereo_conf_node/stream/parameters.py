"""The parameters of a stream: the matcher's settings, and the options around it."""

from typing import Any, Dict, Mapping, NamedTuple

from ..camera import BASELINE_LIMITS
from ..errors import InputError
from ..settings import RULES, Rule, Settings, checked_settings, checked_values

_LOWEST_RATE = 0.0001  # Hz


class Options(NamedTuple):
    left_calibration: str = ""
    right_calibration: str = ""
    baseline: float = 0.0
    sync_tolerance_ms: float = 1.0
    projector_frames: str = "all"
    max_rate: float = 0.0
    image_transport: str = "raw"
    reliability: str = "auto"
    budget_ms: float = 28.9
    enabled: bool = True


OPTION_RULES = {
    "left_calibration": Rule("A file to use in place of left/camera_info."),
    "right_calibration": Rule("A file to use in place of right/camera_info."),
    "baseline": Rule(
        "Metres; 0 takes it from the calibration.", (0, BASELINE_LIMITS[1]), live=True
    ),
    "sync_tolerance_ms": Rule(
        "How far apart a pair's stamps may be; never over half a frame.", (0, 1000), live=True
    ),
    "projector_frames": Rule(
        "Which frames to use of a camera that alternates its projector.",
        choices=("all", "lit"),
        live=True,
    ),
    "max_rate": Rule("The highest output rate in Hz; 0 for no limit.", (0, 1000), live=True),
    "image_transport": Rule(
        "compressed subscribes to each image topic's /compressed.", choices=("raw", "compressed")
    ),
    "reliability": Rule(
        "Of the input subscriptions; auto follows the publishers.",
        choices=("auto", "reliable", "best_effort"),
    ),
    "budget_ms": Rule("Diagnostics warn when frames take longer.", (0.1, 10000), live=True),
    "enabled": Rule("False pauses the node: nothing is matched or published.", live=True),
}
PARAMETER_RULES = {**RULES, **OPTION_RULES}
NODE_RULES = {name: rule for name, rule in PARAMETER_RULES.items() if not rule.offline}


class Parameters(NamedTuple):
    settings: Settings = Settings()
    options: Options = Options()

    def by_name(self) -> Dict[str, Any]:
        return {**self.settings._asdict(), **self.options._asdict()}

    def changed(self, changes: Mapping[str, Any]) -> "Parameters":
        """A copy with the changes, or an InputError that names every bad one."""
        values = checked_values(changes, self.by_name(), PARAMETER_RULES)
        options = self.options._replace(**{n: v for n, v in values.items() if n in OPTION_RULES})
        if bool(options.left_calibration) != bool(options.right_calibration):
            raise InputError("set both left_calibration and right_calibration, or neither")
        if 0 < options.baseline < BASELINE_LIMITS[0]:
            raise InputError(f"baseline is {options.baseline:g}: give metres, or 0 for automatic")
        if 0 < options.max_rate < _LOWEST_RATE:
            raise InputError(
                f"max_rate is {options.max_rate:g}: give at least {_LOWEST_RATE} Hz, "
                "or 0 for no limit"
            )
        settings = {name: value for name, value in values.items() if name in RULES}
        return Parameters(checked_settings(settings, self.settings), options)
