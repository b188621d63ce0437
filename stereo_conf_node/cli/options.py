"""Command-line flags that are made from the declared settings."""

import argparse
from typing import Any, Callable, Dict, Iterable

from ..settings import RULES
from ..stream.parameters import NODE_RULES, PARAMETER_RULES, Parameters

NODE_SETTINGS = [name for name in RULES if name in NODE_RULES]


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    group, defaults = parser.add_argument_group("settings"), Parameters().by_name()
    for name in names:
        rule, default = PARAMETER_RULES[name], defaults[name]
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(default),
            choices=rule.choices or None,
            metavar=None if rule.choices else {int: "N", float: "X", str: "FILE"}[type(default)],
            default=argparse.SUPPRESS,
            help=rule.description + (f" Default: {default}." if default != "" else ""),
        )


def given_settings(options: argparse.Namespace) -> Dict[str, Any]:
    return {name: value for name, value in vars(options).items() if name in PARAMETER_RULES}


def positive(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if not 0 < kind(text) < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return kind(text)

    return positive_number


def add_shrink(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shrink", type=positive(int), default=1, metavar="N", help="make scenes N times smaller"
    )
