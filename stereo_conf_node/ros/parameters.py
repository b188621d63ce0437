"""Declares the stream's parameters on a node, and validates each change before it applies."""

from typing import Any, List

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node

from ..errors import InputError
from ..formats.parameter_files import OWNED_BY_ROS
from ..settings import Rule, unknown_name
from ..stream.parameters import NODE_RULES, Parameters


class LiveParameters:
    """The node must declare its overrides automatically: that is how misspelt ones show."""

    def __init__(self, node: Node) -> None:
        given = {name: p.value for name, p in node.get_parameters_by_prefix("").items()}
        self.misspelt = [
            unknown_name("parameter", name, NODE_RULES)
            for name in given
            if name not in NODE_RULES and not name.startswith(OWNED_BY_ROS)
        ]
        self.current = Parameters().changed({n: v for n, v in given.items() if n in NODE_RULES})
        for name, rule in NODE_RULES.items():
            value = self.current.by_name()[name]
            if name in given:
                node.undeclare_parameter(name)
            node.declare_parameter(name, value, _descriptor(rule, value), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_change)

    def _on_change(self, changes: List[Any]) -> SetParametersResult:
        ours = {p.name: p.value for p in changes if p.name in NODE_RULES}
        try:
            self.current = self.current.changed(ours)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _descriptor(rule: Rule, value: Any) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=rule.description, read_only=not rule.live)
    if rule.choices:
        descriptor.additional_constraints = f"One of: {rule.listed_choices}"
    if rule.limits:
        low, high = map(type(value), rule.limits)
        if isinstance(value, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    if isinstance(value, float) and hasattr(descriptor, "dynamic_typing"):  # Foxy's always are
        descriptor.dynamic_typing = True  # so that `keep_fraction 1` works
    return descriptor
