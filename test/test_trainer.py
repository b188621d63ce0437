"""The trainer's gradients, its costs and its repeatability. These need PyTorch."""

import functools

import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("numba")
import torch
from support import pairs
from torch.nn.functional import avg_pool2d, pad

from stereo_conf_node import Matcher
from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.cpu.buffers import ROW_MARGIN
from stereo_conf_node.backends.cpu.network import packed
from stereo_conf_node.backends.network import LAYER_BY_NAME, LAYERS, REACH
from stereo_conf_node.evaluation.scenes import Scene
from stereo_conf_node.model import load_model, to_json
from stereo_conf_node.training.backward import backward, channels
from stereo_conf_node.training.corpus import render
from stereo_conf_node.training.forward import Forward
from stereo_conf_node.training.loss import Costs, head_gradients
from stereo_conf_node.training.optimiser import Optimiser
from stereo_conf_node.training.trainer import Plan, Trainer

POLE = np.s_[8:88, 101:107]


@functools.lru_cache(maxsize=None)
def renders():
    return [render("layered", seed, ()) for seed in range(4)]


def pole_scene():
    """A pole before a wall, in so much noise that no score is at its limit."""
    pair = pairs.with_panel(pairs.shifted(96, 192, 6), pairs.texture(80, 6, 1), 8, 101, 14)
    truth = np.full((96, 192), 6, np.float32)
    truth[POLE] = 14
    return Scene("pole", *pairs.noisy(pair, 25), truth, 32)


def forward_pass(scene):
    model = load_model()
    return Forward(model)(scene, c.MAX_SCALES, {name: packed(one) for name, one in model.items()})


def tapped(outputs, tap, scale):
    plane = outputs[tap.layer][c.GROUP * tap.group :][: c.GROUP]
    step, (rows, columns) = LAYER_BY_NAME[tap.layer].scale - scale, plane.shape[1:]
    if step:
        return (
            avg_pool2d(plane, 2)
            if step < 0
            else plane.repeat_interleave(2, 1).repeat_interleave(2, 2)
        )
    padded = pad(plane, (REACH,) * 4)
    shifted = [padded[:, REACH + y :, REACH + x :][:, :rows, :columns] for y, x in tap.offsets]
    return sum(shifted) / len(shifted)


def test_the_backward_pass_is_autograds():
    network, random = forward_pass(pole_scene()).network, torch.Generator().manual_seed(0)
    weights = Optimiser(0, load_model()).weights()
    leaves = {name: matrix.clone().requires_grad_() for name, matrix in weights.items()}
    outputs, heads, total = {}, {}, 0
    for layer in LAYERS:
        geometry, first = network.geometries[layer.scale], network.first_groups[layer.name]
        plane = network.planes[layer.scale][ROW_MARGIN:][: geometry.rows]
        inputs, recorded = (
            torch.from_numpy(channels(words, groups, geometry.columns)[:-1])
            for words, groups in (
                (network.bands[layer.name][0].inputs, range(layer.inputs // c.GROUP)),
                (plane, range(first, first + layer.groups)),
            )
        )
        # Values are the kernels' own, and only the gradients flow through PyTorch's operations.
        features = inputs[: c.GROUP * layer.feature_groups]
        taps = torch.cat([features, *(tapped(outputs, tap, layer.scale) for tap in layer.taps)])
        assert (taps - inputs).abs().max() <= 1
        sums = torch.tensordot(leaves[layer.name], inputs + taps - taps.detach(), 1)
        is_free = (recorded > 0) & (recorded < c.MAX_ACTIVATION)
        outputs[layer.name] = recorded + is_free * (sums - sums.detach())
        if layer.decides:
            head = torch.tensordot(leaves[layer.decides.name], outputs[layer.name], 1)
            heads[layer.decides.name] = torch.randn(head.shape, generator=random)
            total = total + (head * heads[layer.decides.name]).sum()
    total.backward()

    for name, gradient in backward(network, heads, weights).items():
        expected = leaves[name].grad
        assert (gradient.weights[:, :-1] - expected).norm() < 1e-3 * expected.norm(), name


def push_to_keep(scene, region, **costs):
    """How strongly a step would raise the keep score there."""
    _, heads = head_gradients(forward_pass(scene), scene, Costs(**costs), np.random.RandomState(0))
    pixels = heads[LAYERS[-1].decides.name][c.HEAD_KEEP].numpy().repeat(2, 0).repeat(2, 1)
    return -pixels[region].sum()


def test_missing_a_thin_thing_costs_more_than_missing_its_background():
    scene, wall = pole_scene(), np.s_[:, 20:80]
    assert push_to_keep(scene, POLE) > push_to_keep(scene, POLE, thin_miss=1)
    assert push_to_keep(scene, wall) == push_to_keep(scene, wall, thin_miss=1)


def test_a_solid_ghost_costs_more_than_a_small_error():
    scene, wall = pole_scene(), np.s_[:, 20:80]
    slip, ghost = (scene._replace(truth=scene.truth + error) for error in (2, 10))
    assert push_to_keep(ghost, wall) < 10 * push_to_keep(slip, wall) < 0
    assert push_to_keep(ghost, wall) < 5 * push_to_keep(ghost, wall, ghost_patch=0)


def test_training_follows_its_costs(tmp_path):
    shares = []
    for slip in (0.1, 300):
        trainer = Trainer(renders(), Plan(12, crops=2, costs=Costs(slip=slip)), load_model())
        list(trainer.steps())
        file = tmp_path / f"{slip}.json"
        file.write_text(to_json(trainer.optimiser.model()))
        matcher = Matcher(confidence_model=file, keep_fraction=1, min_quality=0)
        shares.append(matcher.match(*pole_scene()[1:3]).trusted_share)
    assert shares[0] > shares[1] + 0.05


def test_a_seed_gives_one_model_on_any_number_of_threads():
    models = []
    for seed, threads in (0, 1), (0, 3), (1, 1):
        trainer = Trainer(renders(), Plan(3, crops=2, seed=seed), threads=threads)
        list(trainer.steps())
        models.append(to_json(trainer.optimiser.model()))
    assert models[0] == models[1] != models[2]
