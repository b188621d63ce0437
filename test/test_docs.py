"""The manual says what the code does."""

import re

import pytest
from support.pairs import ROOT

from stereo_conf_node.cli import COMMANDS
from stereo_conf_node.stream.messages import LIVE_TOPICS
from stereo_conf_node.stream.parameters import PARAMETER_RULES, Parameters

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def parameter_row(name):
    rule, default = PARAMETER_RULES[name], Parameters().by_name()[name]
    allowed = "{} to {}".format(*rule.limits) if rule.limits else rule.listed_choices
    when = "live" if rule.live else "not in the node" if rule.offline else ""
    return f"| `{name}` | {default} | {allowed} | {when} | {rule.description} |"


def test_topics_parameters_and_commands():
    page = (ROOT / "docs/node.md").read_text()
    table = page.split("## Parameters")[1].split("## Diagnostics")[0]
    assert re.findall(r"^\| `.*", table, re.MULTILINE) == list(map(parameter_row, PARAMETER_RULES))
    assert all(
        f"| `{name}` | {topic.type_name.split('/')[2]}" in page
        for name, topic in LIVE_TOPICS.items()
    )
    assert all(f"`{command}" in (ROOT / "docs/commands.md").read_text() for command in COMMANDS)


def test_troubleshooting_quotes_real_messages():
    source = "".join(file.read_text() for file in ROOT.glob("stereo_conf_node/**/*.py"))
    rows = (
        (ROOT / "docs/troubleshooting.md")
        .read_text()
        .split("|---|---|---|")[1]
        .strip()
        .splitlines()
    )
    quotes = {quote for row in rows for quote in re.findall("`(.*?)`", row.split("|")[2])}
    assert {q for q in quotes if q not in source} == {
        "because CUDA cannot start",
        "there is no parameter",
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_run(page):
    text = page.read_text("utf-8")
    assert all((page.parent / link).exists() for link in re.findall(r"\]\(([^)#:]+)[)#]", text))
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        pytest.importorskip("numba")
        exec(example, {})
