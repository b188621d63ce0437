"""`stereo-conf fit` as a user runs it, shortened. Training needs PyTorch."""

import json
import re

import numpy as np
import pytest
from support import pairs
from support.commands import SENSOR, write_scene

pytest.importorskip("numba")
from stereo_conf_node import InputError, Matcher
from stereo_conf_node.matcher import search_pyramid
from stereo_conf_node.model import BUILT_IN
from stereo_conf_node.simulation import furnished_room
from stereo_conf_node.training.old_model import read_old_model

DATA = pairs.ROOT / "test/data"
SLOPE = pairs.noisy(pairs.cluttered(100, 160, 4, 24), 12)
SHORT = ["--simulated", 2, "--steps", 6]


@pytest.fixture
def fit(run):
    pytest.importorskip("torch")
    return lambda *arguments, **keywords: run("fit", *arguments, **keywords)


def old_probabilities(file, scales=3):
    engine = Matcher(backend="cpu", scales=scales).engine
    with engine.frame(SLOPE[0].shape) as geometry:
        found = search_pyramid(engine, engine.load(geometry, *SLOPE))
        engine.wait()
        return read_old_model(file).grade(found)[1]


def test_fine_tuning_gives_a_usable_model_and_scores_a_scene_that_it_left_out(fit, tmp_path):
    for seed in range(4):
        write_scene(tmp_path / "set" / f"room{seed}", seed)
    assert re.search(r"room3, built-in +\d.*\nroom3, fitted +\d", fit("set", *SHORT))
    assert [file.name for file in tmp_path.glob("*.json*")] == ["confidence_model.json"]
    assert (tmp_path / "confidence_model.json").read_text() != BUILT_IN.read_text()
    frame = SENSOR.capture(furnished_room(900))
    result = Matcher(confidence_model="confidence_model.json").match(frame.left, frame.right)
    wrong = np.abs(result.disparity - frame.disparity) > 1
    assert result.trusted.mean() > 0.5 and wrong[result.trusted].mean() < wrong.mean() / 3


def test_an_interrupted_run_resumes_to_the_same_model(fit, tmp_path, monkeypatch):
    from stereo_conf_node.training import fitting

    def save_and_interrupt(checkpoint, trainer, save=fitting.Checkpoint.save):
        save(checkpoint, trainer)
        raise KeyboardInterrupt

    arguments = [write_scene(tmp_path / "room"), "--from-scratch", *SHORT]
    fit(*arguments, "-o", "whole.json")
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "CHECKPOINT_STEPS", 2)
        patch.setattr(fitting.Checkpoint, "save", save_and_interrupt)
        assert "same command resumes" in fit(*arguments, "-o", "resumed.json", status=130)
    assert "belongs to a run with other" in fit(
        *arguments, "--seed", 1, "-o", "resumed.json", status=1
    )
    assert "at step 2 of 6" in fit(*arguments, "-o", "resumed.json")
    assert (tmp_path / "resumed.json").read_text() == (tmp_path / "whole.json").read_text()


@pytest.mark.parametrize(("old_format", "scales"), [(1, 1), (2, 3)])
def test_a_stored_model_has_the_probabilities_that_it_had(old_format, scales):
    """The file holds the confidence of each cell's first pixel, as version 0.2.0 gave it."""
    released = np.load(DATA / "old_confidences.npz")[f"format_{old_format}"]
    now = np.rint(255 * old_probabilities(DATA / f"model_format_{old_format}.json", scales))
    assert np.median(np.abs(now - released)) <= 2
    assert now.mean() == pytest.approx(released.mean(), abs=3)


@pytest.mark.parametrize("old_format", [1, 2])
def test_migration_teaches_the_network_an_old_models_probabilities(fit, tmp_path, old_format):
    """The stored model is made timid, so that it differs from the built-in one beyond doubt."""
    document = json.loads((DATA / f"model_format_{old_format}.json").read_text())
    table = document["tables"][0]
    table["logits"] = (np.array(table["logits"]) - 3 * 256).tolist()
    (tmp_path / "old.json").write_text(json.dumps(document))
    fit("--from", "old.json", "-o", "new.json", "--simulated", 3, "--steps", 30)
    taught = old_probabilities(tmp_path / "old.json").mean()
    before, after = (
        Matcher(confidence_model=file).match(*SLOPE).confidence.mean() / 255
        for file in ("", "new.json")
    )
    assert abs(after - taught) < 0.7 * (before - taught)  # a run of the usual length goes on


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"half_alone"', '"halve"', "name 'half_alone'"),
        ('"ratio"', '"colour"', "cannot have the cues colour"),
        ("[0, 2, 5,", "[0, 5,", "a logit for each pair"),
        ("]}\n", "", "Expecting"),
    ],
)
def test_a_broken_old_model_is_named(tmp_path, old, new, message):
    file = tmp_path / "model.json"
    file.write_text((DATA / "model_format_2.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=f"model.json .*{message}"):
        read_old_model(file)
