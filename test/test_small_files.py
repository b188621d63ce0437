"""Calibration, parameter and model files that would take minutes or gigabytes to read."""

import os

import pytest

from stereo_conf_node import InputError
from stereo_conf_node.formats.calibration_files import read_calibrations
from stereo_conf_node.formats.parameter_files import check_sizes, read_parameter_file
from stereo_conf_node.model import BUILT_IN, load_model, to_json

YAML_READERS = [lambda file: read_calibrations(str(file), str(file)), read_parameter_file]
READERS = [
    *YAML_READERS,
    lambda file: check_sizes(["--ros-args", "--params-file", str(file)]),
    lambda file: load_model(str(file)),
]


def nested_aliases(level):
    lines = [f"n{n + 1}: &n{n + 1} {level.replace('@', f'*n{n}')}\n" for n in range(40)]
    return "n0: &n0 {a: 1}\n" + "".join(lines)


@pytest.mark.parametrize(("read", "megabytes"), list(zip(READERS, (1, 1, 1, 8))))
def test_a_file_past_the_limit_is_refused(tmp_path, read, megabytes):
    file = tmp_path / "large"
    file.touch()
    for size in megabytes * 10**6 + 1, 2**40:
        os.truncate(file, size)
        with pytest.raises(InputError, match=f"large is larger than the limit of {megabytes} MB"):
            read(file)


def test_files_at_the_limit_are_read(tmp_path):
    file = tmp_path / "padded"
    file.write_text(BUILT_IN.read_text().ljust(8 * 10**6))
    assert to_json(load_model(str(file))) == to_json(load_model())
    file.write_text("/**: {ros__parameters: {scales: 2}}\n#".ljust(10**6))
    assert read_parameter_file(file) == {"scales": 2}


@pytest.mark.parametrize("read", READERS)
def test_what_is_no_file_is_refused_unread(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    for file in tmp_path / "pipe", tmp_path, tmp_path / "/dev/zero":
        with pytest.raises(InputError, match="give an ordinary file"):
            read(file)
    for name in "missing", "nul\0":
        with pytest.raises(InputError, match="cannot read"):
            read(tmp_path / name)


@pytest.mark.parametrize("read", YAML_READERS)
@pytest.mark.parametrize(
    "text",
    [
        nested_aliases("[@, @, @, @, @, @, @, @]"),
        nested_aliases("{<<: [@, @], long_enough_to_count: 1}"),
        "loop: &loop [*loop, a_value_that_repeats]",
    ],
    ids=["lists", "merges", "loop"],
)
def test_aliases_cannot_multiply_a_file(tmp_path, read, text):
    (tmp_path / "bomb.yaml").write_text(text)
    with pytest.raises(InputError, match=r"bomb\.yaml grows .* aliases"):
        read(tmp_path / "bomb.yaml")


@pytest.mark.parametrize("read", [*YAML_READERS, READERS[-1]])
@pytest.mark.parametrize("value", ["[" * 2000, "!!timestamp 3", "!!bool 3"], ids=len)
def test_values_that_trip_the_parser_are_bad_input(tmp_path, read, value):
    (tmp_path / "odd").write_text(f'{{"a": {value}}}')
    with pytest.raises(InputError, match="odd"):
        read(tmp_path / "odd")
