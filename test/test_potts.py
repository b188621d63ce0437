import itertools
import math

import numpy as np
import pytest
from support import pairs
from support.potts_costs import window_costs

pytest.importorskip("numba")
sparse = pytest.importorskip("scipy.sparse")

from stereo_conf_node import InputError, Matcher, potts  # noqa: E402
from stereo_conf_node.formats.files import read_pair  # noqa: E402

EDGES = (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])  # the ends: rightwards, downwards


def random_problem(seed, longest, most_labels):
    random = np.random.RandomState(seed)
    height, width = random.randint(1, longest + 1, 2)
    spread, heaviest = random.choice([2, 6, 40]), random.choice([1, 2, 4, 12])
    costs = random.randint(
        -spread // 2, spread, (height, width, random.randint(1, most_labels + 1))
    )
    return costs, (
        random.randint(heaviest, size=(height, width - 1)),
        random.randint(heaviest, size=(height - 1, width)),
    )


def energy(costs, weight, labels):
    """`labels` may have leading axes."""
    y, x = np.indices(costs.shape[:2])
    terms = [costs[y, x, labels]] + [
        w * (np.diff(labels, axis=a) != 0) for w, a in zip(weight, (-1, -2))
    ]
    return sum(term.sum(axis=(-2, -1)) for term in terms)


def smallest_source_set(price, weight, backward=None):
    """`backward` is the weight of the leftward and upward arcs, if it differs."""
    node, (source, sink) = np.arange(price.size).reshape(price.shape), (price.size, price.size + 1)
    arcs = np.zeros((price.size + 2,) * 2, np.int32)
    arcs[source, node], arcs[node, sink] = np.maximum(-price, 0), np.maximum(price, 0)
    for (one, other), forth, back in zip(EDGES, weight, backward or weight):
        arcs[node[one], node[other]], arcs[node[other], node[one]] = forth, back
    flow = sparse.csgraph.maximum_flow(sparse.csr_matrix(arcs), source, sink).flow.toarray()
    reached = sparse.csgraph.breadth_first_order(sparse.csr_matrix(arcs > flow), source)[0]
    return np.isin(node, reached)


@pytest.mark.parametrize("block", range(6))
def test_the_certified_set_equals_that_of_k_cuts(block):
    for seed in range(40 * block, 40 * block + 40):
        costs, weight = random_problem(seed, 14, 11)
        found, count = potts.certify(costs, weight), costs.shape[2]
        assert found.cuts == math.ceil(1 + math.log2(count))
        assert found.energy == energy(costs, weight, found.labels)
        for label in range(count):
            price = costs[..., label] - np.delete(costs, label, 2).min(axis=2, initial=10**4)
            expected = smallest_source_set(price, weight)
            np.testing.assert_array_equal(found.certified & (found.labels == label), expected)


def test_certified_labels_agree_with_every_global_minimum():
    for seed in range(120):
        costs, weight = random_problem(seed, 3, 3)
        choices = itertools.product(range(costs.shape[2]), repeat=costs[..., 0].size)
        everything = np.reshape(list(choices), (-1, *costs.shape[:2]))
        energies = energy(costs, weight, everything)
        found = potts.certify(costs, weight)
        assert (everything[energies == energies.min()] == found.labels)[:, found.certified].all()


def test_expansion_lowers_the_energy_until_no_move_can():
    for seed in range(150):
        costs, weight = random_problem(seed, 4 if seed % 3 else 30, 7)
        start, found = potts.certify(costs, weight), potts.minimize(costs, weight)
        assert found.energy == energy(costs, weight, found.labels) <= start.energy
        assert (found.labels == start.labels)[start.certified].all()
        if found.labels.size <= 12:
            subsets = itertools.product([False, True], repeat=found.labels.size)
            switches = np.reshape(list(subsets), (-1, *found.labels.shape))
            for alpha in range(costs.shape[2]):
                assert (
                    energy(costs, weight, np.where(switches, alpha, found.labels)).min()
                    == found.energy
                )


def plain_expansion(costs, weight, labels):
    """Every move is a new cut over the whole grid."""
    y, x = np.indices(labels.shape)
    count, alpha, unchanged = costs.shape[2], 0, 0
    while unchanged < count:
        price, backward = costs[..., alpha] - costs[y, x, labels], []
        for (one, other), w in zip(EDGES, weight):
            now = w * (labels[one] != labels[other])
            one_switches, other_switches = (w * (labels[end] != alpha) for end in (other, one))
            price[one] += one_switches - now
            price[other] -= one_switches
            backward.append(one_switches + other_switches - now)
        switches = smallest_source_set(price, (0, 0), backward)
        labels = np.where(switches, alpha, labels)
        unchanged = 0 if switches.any() else unchanged + 1
        alpha = (alpha + 1) % count
    return labels


@pytest.mark.parametrize("scale", [1, 10_000])  # flows are kept in as few bytes as fit
def test_local_moves_equal_cuts_over_the_whole_grid(scale):
    for seed in range(scale, scale + 10):
        random = np.random.RandomState(seed)
        costs = random.randint(12 * scale, size=(16, 20, 5))
        weight = [random.randint(8 * scale, size=shape) for shape in ((16, 19), (15, 20))]
        start = potts.certify(costs, weight)
        assert start.certified.mean() < 0.5
        expected = plain_expansion(costs, weight, start.labels)
        np.testing.assert_array_equal(potts.minimize(costs, weight).labels, expected)


def test_one_row_by_hand():
    costs = [[[0, 9, 9, 9], [4, 3, 9, 9], [0, 9, 9, 9], [9, 9, 2, 3], [9, 9, 3, 2], [9, 9, 9, 0]]]
    found = potts.certify(costs, 2)
    assert found.labels.tolist() == [[0, 0, 0, 3, 3, 3]]
    assert found.certified.tolist() == [[True, True, True, False, True, True]]


def test_the_largest_values_do_not_overflow():
    costs, weight = random_problem(3, 20, 9)[0] % 4 - 2, 1
    small, large = potts.minimize(costs, weight), potts.minimize(costs * 2**26, weight * 2**26)
    assert large.energy == small.energy * 2**26 and (large.certified == small.certified).all()
    extreme = np.array([[[2**31 - 1, 1 - 2**31], [1 - 2**31, 2**31 - 1]]], np.int32)
    assert potts.minimize(extreme, 2**26).energy == 2 - 2**32 + 2**26


@pytest.mark.parametrize(
    ("name", "count", "certified"), [("teddy", 60, 120_478), ("tsukuba", 16, 95_091)]
)
def test_the_reference_counts(name, count, certified):
    folder = pairs.public("potts", name)
    costs = window_costs(*read_pair(folder / "left.png", folder / "right.png"), count)
    assert potts.certify(costs, 20).certified.sum() == certified


@pytest.mark.parametrize(
    ("costs", "weight", "message"),
    [
        (np.zeros((2, 3, 4)), 1, "costs is float64"),
        (np.zeros((2, 3), int), 1, r"costs has the shape \(2, 3\)"),
        (np.zeros((2, 3, 0), int), 1, "costs has the shape"),
        (np.full((2, 3, 4), 2**40), 1, "costs holds 1,099,511,627,776"),
        (np.zeros((2, 3, 4), int), -1, "weight holds -1"),
        (np.zeros((2, 3, 4), int), 0.5, "weight is float64"),
        (np.zeros((2, 3, 4), int), 2**30, "weight holds 1,073,741,824"),
        (np.zeros((2, 3, 4), int), np.ones((2, 3), int), r"pair of arrays shaped \(2, 2\)"),
    ],
)
def test_bad_problems_are_named(costs, weight, message):
    with pytest.raises(InputError, match=message):
        potts.certify(costs, weight)


@pytest.mark.parametrize("refine", ["kovtun", "expansion"])
def test_refine_mends_a_patch_of_noise_without_trusting_it(refine):
    pair = np.stack(pairs.shifted(121, 201, 12))
    noise = np.random.RandomState(0).randint(100, 150, (2, 40, 50))
    pair[0, 40:80, 80:130], pair[1, 40:80, 68:118] = noise
    plain = Matcher(scales=1).match(*pair)  # a coarser scale would mend much of it
    refined = Matcher(scales=1, refine=refine, smoothness=8).match(*pair)
    patch = np.s_[50:70, 100:120]
    assert (np.abs(plain.disparity[patch] - 12) <= 1).mean() < 0.5
    assert np.nanmedian(np.abs(refined.disparity[patch] - 12)) <= 1
    assert not refined.trusted[patch].any()
    assert plain.certified is None and refined.certified.shape == (121, 201)
    assert refined.certified[90:, 20:].all() and refined.trusted[90:, 20:].mean() > 0.9


def test_refine_needs_the_cpu():
    with pytest.raises(InputError, match="runs on the CPU"):
        Matcher(refine="kovtun", backend="cuda")
