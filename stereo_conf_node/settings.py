"""Every setting of the matcher, for Python, ROS parameters and the command line alike."""

import difflib
import math
import numbers
import os
from typing import TYPE_CHECKING, Any, Dict, Iterable, Mapping, NamedTuple, Optional, Tuple, Union

from .backends.constants import MAX_SCALES
from .errors import InputError

MIN_RANGE, MAX_RANGE = 8, 256  # disparities


class Rule(NamedTuple):
    """A setting's meaning and allowed values. Its type is that of its default."""

    description: str
    limits: Optional[Tuple[float, float]] = None
    choices: Tuple[Any, ...] = ()
    live: bool = False  # it can change between frames
    offline: bool = False  # the live node does not offer it

    @property
    def listed_choices(self) -> str:
        return ", ".join(map(str, self.choices))


class Settings(NamedTuple):
    backend: str = "auto"
    num_disparities: int = 64
    min_disparity: int = 0
    scales: int = 3
    min_confidence: float = 0.6
    keep_fraction: float = 0.84
    sure_confidence: float = 0.9
    min_quality: float = 0.1
    min_depth: float = 0.0
    max_depth: float = 100.0
    cloud_step: int = 1
    voxel_size: float = 0.05
    confidence_model: str = ""
    threads: int = 0
    refine: str = "none"
    smoothness: float = 2.0
    rectify: str = "auto"
    alignment: str = "correct"
    mask: str = ""
    downscale: int = 1

    def matched_shape(self, shape: Tuple[int, ...]) -> Tuple[int, int]:
        """Of the results, for images of that shape."""
        return -(-shape[0] // self.downscale), -(-shape[1] // self.downscale)

    @property
    def max_full_size_disparity(self) -> int:
        return self.min_disparity + self.num_disparities - 1

    @property
    def max_disparity(self) -> int:
        """The largest that any scale searches, in full-size pixels."""
        factor = 2 ** (self.scales - 1)
        return factor * (math.ceil(self.min_disparity / factor) + self.num_disparities - 1)


if TYPE_CHECKING:
    from typing_extensions import TypedDict

    class Keywords(TypedDict, total=False):
        """The settings as keywords, for type checkers and editors."""

        backend: str
        num_disparities: int
        min_disparity: int
        scales: int
        min_confidence: float
        keep_fraction: float
        sure_confidence: float
        min_quality: float
        min_depth: float
        max_depth: float
        cloud_step: int
        voxel_size: float
        confidence_model: Union[str, "os.PathLike[str]"]
        threads: int
        refine: str
        smoothness: float
        rectify: str
        alignment: str
        mask: Union[str, "os.PathLike[str]"]
        downscale: int


RULES = {
    "backend": Rule(
        "Where to match; auto takes CUDA if it works.", choices=("auto", "cuda", "cpu")
    ),
    "num_disparities": Rule(
        "How many disparities to search at each scale.", (MIN_RANGE, MAX_RANGE)
    ),
    "min_disparity": Rule("The smallest disparity searched, x_left - x_right.", (-1024, 1024)),
    "scales": Rule(
        "Sizes to match at; each halving doubles the reach of the search.", (1, MAX_SCALES)
    ),
    "min_confidence": Rule("Points below this probability are never trusted.", (0, 1), live=True),
    "keep_fraction": Rule(
        "The share to trust of the points above min_confidence.", (0, 1), live=True
    ),
    "sure_confidence": Rule(
        "keep_fraction never drops points above this probability.", (0, 1), live=True
    ),
    "min_quality": Rule("Frames of a lower quality are refused.", (0, 1), live=True),
    "min_depth": Rule("Nearer points are not trusted, in metres.", (0, 10000), live=True),
    "max_depth": Rule("Further points are not trusted, in metres.", (0.001, 10000), live=True),
    "cloud_step": Rule("The cloud takes every nth row and column.", (1, 16), live=True),
    "voxel_size": Rule(
        "The resolution of the map that map_points feeds, in metres.", (0.005, 2), live=True
    ),
    "rectify": Rule(
        "Whether the images are raw; auto lets their name and their rows decide.",
        choices=("auto", "always", "never"),
        live=True,
    ),
    "alignment": Rule(
        "Correct the rows and refuse large errors; warn refuses none; off leaves the rows alone.",
        choices=("correct", "warn", "off"),
        live=True,
    ),
    "mask": Rule("An image file of the rectified left view. Its black is never trusted."),
    "downscale": Rule("Match and publish at that fraction of the size.", choices=(1, 2, 4)),
    "confidence_model": Rule("A file from `stereo-conf fit`; empty for the built-in model."),
    "threads": Rule("Threads of the CPU back end; 0 for one on each core.", (0, 256)),
    "refine": Rule(
        "Relabel by Potts graph cuts, on the CPU.",
        choices=("none", "kovtun", "expansion"),
        offline=True,
    ),
    "smoothness": Rule(
        "The cost of a change of label for refine, in census bits.", (0, 64), offline=True
    ),
}


def checked_settings(changes: Mapping[str, Any], base: Settings = Settings()) -> Settings:
    settings = base._replace(**checked_values(changes, base._asdict(), RULES))
    if settings.min_depth >= settings.max_depth:
        raise InputError(
            f"min_depth ({settings.min_depth:g}) must be below max_depth ({settings.max_depth:g})"
        )
    if settings.refine != "none" and settings.backend == "cuda":
        raise InputError(f"refine={settings.refine!r} runs on the CPU: set backend to auto or cpu")
    return settings


def checked_values(
    values: Mapping[str, Any], defaults: Mapping[str, Any], rules: Mapping[str, Rule]
) -> Dict[str, Any]:
    """The values in their declared types, or one InputError that names every bad one."""
    checked, problems = {}, []
    for name, value in values.items():
        try:
            if name not in rules:
                raise InputError(unknown_name("setting", name, rules))
            checked[name] = _checked(name, value, type(defaults[name]), rules[name])
        except InputError as problem:
            problems.append(str(problem))
    if problems:
        raise InputError("; ".join(problems))
    return checked


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(str(name), names, 1)
    fix = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return f"there is no {kind} {name!r}: {fix}"


def _checked(name: str, value: Any, kind: type, rule: Rule) -> Any:
    if rule.limits:
        low, high = rule.limits
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        valid = is_number and low <= value <= high and (kind is float or value == int(value))
        expected = f"a {'whole ' if kind is int else ''}number from {low} to {high}"
    elif rule.choices:
        valid = isinstance(value, (str, numbers.Real)) and not isinstance(value, bool)
        valid, expected = valid and value in rule.choices, f"one of {rule.listed_choices}"
    elif kind is bool:
        valid, expected = isinstance(value, bool), "true or false"
    else:
        valid, expected = isinstance(value, (str, os.PathLike)), "text"
    if not valid:
        raise InputError(f"{name} is {value!r}: it must be {expected}")
    return kind(value)
