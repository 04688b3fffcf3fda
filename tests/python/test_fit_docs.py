"""The pages on the library keep up with it."""

import re

from conftest import ROOT
from regularized_iv.checks import OF_ANALYSIS, OF_EFFECTS
from regularized_iv.checks.choice import OF_CHOICE
from regularized_iv.checks.sample import OF_SAMPLE
from regularized_iv.inputs.controls import CONTROL_ARMS


def test_the_python_example_recovers_its_truth():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    scope = {}
    exec(example, scope)
    row = scope["result"].coefficients.iloc[0]
    assert 0.2 < row.ci_lower < 0.5 < row.ci_upper < 0.8


def test_the_listed_control_names_are_the_default():
    (listed,) = re.findall(r"which is:\s+```(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    assert tuple(re.findall(r"\w+", listed)) == CONTROL_ARMS


def test_every_diagnostic_has_an_entry():
    headings = re.findall(r"^## (.*)", (ROOT / "docs/diagnostics.md").read_text(), re.M)
    assert {d.__name__ for d in (*OF_SAMPLE, *OF_CHOICE, *OF_ANALYSIS, *OF_EFFECTS)} <= set(
        " ".join(headings).split()
    )
