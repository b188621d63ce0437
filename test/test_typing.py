"""What a type checker makes of a user's program."""

import re

import pytest
from support.pairs import ROOT

from stereo_conf_node.settings import RULES, Settings

PROGRAM = """
import numpy as np
from stereo_conf_node import Matcher

matcher = Matcher({settings})
result = matcher.match(np.zeros(1), np.zeros(1))
print(result.depth.shape, result.points["z"].min())
result.depth.no_such_thing  # rejected
Matcher(num_disparites=64)  # rejected
matcher.configure(max_depth="far")  # rejected
"""


def test_mypy_knows_every_setting_and_the_arrays(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    defaults = Settings()._asdict()
    program = PROGRAM.format(settings=", ".join(f"{name}={defaults[name]!r}" for name in RULES))
    monkeypatch.chdir(ROOT)
    (tmp_path / "program.py").write_text(program)
    report, _, _ = api.run([str(tmp_path / "program.py")])
    lines = enumerate(program.splitlines(), 1)
    expected = [str(number) for number, line in lines if line.endswith("# rejected")]
    assert re.findall(r"program.py:(\d+): error", report) == expected, report
