"""The parameters of a stream: the matcher's settings, and the options around it."""

from pathlib import Path
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Tuple

from ..camera import BASELINE_LIMITS
from ..errors import InputError, in_a_line
from ..formats.files import read_bytes
from ..settings import RULES, Rule, Settings, checked_settings, checked_values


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


OPTION_RULES = {
    "left_calibration": Rule("A YAML file to use in place of left/camera_info."),
    "right_calibration": Rule("A YAML file to use in place of right/camera_info."),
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
}
PARAMETER_RULES = {**RULES, **OPTION_RULES}
NODE_RULES = {name: rule for name, rule in PARAMETER_RULES.items() if not rule.offline}
OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")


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
        settings = {name: value for name, value in values.items() if name in RULES}
        return Parameters(checked_settings(settings, self.settings), options)


def read_parameter_file(path: Path) -> Dict[str, Any]:
    """The values that a ROS 2 parameter file gives to this node, or to its only node."""
    import yaml  # here, so that `bench` runs without it

    try:
        sections = dict(_sections(yaml.safe_load(read_bytes(path)), ""))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {in_a_line(error)}") from error
    ours = [name for name in sections if name.endswith(("*", "/stereo_conf_node"))]
    if not ours and len(sections) != 1:
        raise InputError(f"{path} has no ros__parameters under /** or stereo_conf_node")
    return {
        name: value
        for section in sorted(ours or sections, key=lambda name: not name.endswith("*"))
        for name, value in sections[section].items()
        if not str(name).startswith(OWNED_BY_ROS)
    }


def _sections(document: Any, node: str) -> Iterator[Tuple[str, Dict[str, Any]]]:
    for key, value in document.items() if isinstance(document, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield node, value
        else:
            yield from _sections(value, f"{node}/{key}")
