"""Writes a kernel for each layer of backends/network.py, with the model's weights as constants."""

from typing import Dict, List, Sequence

from .. import constants as c
from ..engine import Matrix, Model
from ..network import LAYER_BY_NAME, LAYERS, Choice, Layer, Tap

_TYPES = {
    "words": "u64",
    "gradients": "short",
    "cells": "Cell",
    "strips": "Twin",
    "level_confidence": "u8",
    "grades": "Grade",
}  # the others are planes of u32
NUMBERS = ("height", "width", "min_disparity", "candidates", "slots")
_SEARCH = "Search{words, gradients, width, min_disparity, candidates, slots}"
_SITES = {-1: "site.finer(height, width)", 0: "site", 1: "site.coarser()"}  # by the step in scale


def layer_kernels(model: Model) -> str:
    return "\n".join(_kernel(layer, model) for layer in LAYERS)


def buffers_of(layer: Layer) -> Dict[str, bool]:
    """The names of a kernel's first parameters, and whether it writes each. NUMBERS follow."""
    choice = layer.compares or layer.decides
    read, written = [tap.layer for tap in layer.taps] + ["words", "gradients"], [layer.name]
    if choice:
        read += [choice.own, choice.source]
    if layer.describes:
        read, written = [*read, "cells", "shapes", "strips"], [*written, layer.describes]
    if layer is LAYERS[-1]:
        read, written = [*read, LAYERS[0].describes, "level_confidence"], ["grades"]
    elif layer.decides:
        written.append(layer.decides.name)
    return {name: name in written for name in read + written}


def _kernel(layer: Layer, model: Model) -> str:
    parameters = [
        f"{'' if writes else 'const '}{_TYPES.get(name, 'u32')}* __restrict__ {name}"
        for name, writes in buffers_of(layer).items()
    ]
    lines = [
        "const Site site = Site::of_thread(height, width);",
        "if (!site.is_inside()) return;",
        f"u32 inputs[{layer.inputs // c.GROUP}] = {{}}, outputs[{layer.groups}];",
        *_features(layer),
        *(
            f"inputs[{number}] = {_tap(tap, layer.scale)};"
            for number, tap in enumerate(layer.taps, layer.feature_groups)
        ),
        _dense(model[layer.name], "inputs", "outputs"),
        *([] if layer is LAYERS[-1] else [f"site.write({layer.name}, outputs);"]),
        *_decision(layer, model),
    ]
    signature = ", ".join(parameters + [f"int {name}" for name in NUMBERS])
    return f"KERNEL(LAYER_THREADS)\n{layer.name}({signature}) {{\n" + "\n".join(lines) + "\n}"


def _features(layer: Layer) -> List[str]:
    if layer.describes:
        answer = f"describe_evidence(site, {_SEARCH}, cells, shapes, strips, inputs)"
        return [f"if (candidates) {layer.describes}[site.at] = {answer};"]
    if layer.compares:
        arguments = f"site, {_SEARCH}, {layer.scale}, {_candidates(layer.compares)}, inputs"
        return [f"if (candidates) compare_candidates({arguments});"]
    return []


def _decision(layer: Layer, model: Model) -> List[str]:
    if not layer.decides:
        return []
    result = f"if (candidates) {layer.decides.name}[site.at] = choice.answer();"
    if layer is LAYERS[-1]:
        searched = f"site.read({LAYERS[0].describes}, 0)"
        grade = f"choice.grade(site, {_SEARCH}, {searched}, level_confidence)"
        result = f"grades[mad16(site.row, site.columns, site.column)] = {grade};"
    return [
        "u32 head[HEAD_GROUPS];",
        _dense(model[layer.decides.name], "outputs", "head"),
        f"const Choice choice({_candidates(layer.decides)}, head);",
        result,
    ]


def _candidates(choice: Choice) -> str:
    others = [f"inherited(site, {choice.source}, min_disparity, {i})" for i in range(c.GROUP)]
    if choice.offsets:
        others = [f"site.read({choice.source}, 0, {y}, {x})" for y, x in choice.offsets]
    return "{" + ", ".join([f"site.read({choice.own}, 0)", *others]) + "}"


def _tap(tap: Tap, scale: int) -> str:
    site = _SITES[LAYER_BY_NAME[tap.layer].scale - scale]
    return _mean([f"{site}.read({tap.layer}, {tap.group}, {y}, {x})" for y, x in tap.offsets])


def _mean(words: Sequence[str]) -> str:
    half = len(words) // 2
    return f"mean({_mean(words[:half])}, {_mean(words[half:])})" if half else words[0]


def _dense(matrix: Matrix, inputs: str, outputs: str) -> str:
    """Written out, as NVRTC takes ten times as long to unroll loops over a table. See `lifted`."""
    weights = 2 * matrix.weights.astype(int)
    biases = 2 * matrix.biases + 1 - (c.MAX_ACTIVATION + 1) * weights.sum(axis=1)
    sums = [f"s{number}" for number in range(len(biases))]
    lines = [f"float {name} = {bias} * INPUT_UNIT;" for name, bias in zip(sums, biases)]
    for number, column in enumerate(weights.T.tolist()):
        group, channel = divmod(number, c.GROUP)
        terms = "".join(f"{name}+=x*{weight};" for name, weight in zip(sums, column) if weight)
        if terms:
            lines.append(f"{{ const float x = lifted({inputs}[{group}], {channel}); {terms} }}")
    for group in range(len(sums) // c.GROUP):
        four = ", ".join(sums[c.GROUP * group :][: c.GROUP])
        lines.append(f"{outputs}[{group}] = activations({four});")
    return "{\n" + "\n".join(lines) + "\n}"
