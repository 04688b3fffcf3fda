"""The dbt tests over riv_diagnostics, on a table of known rows."""

import re

import pytest

from project import ROOT, DbtError, Project

SELECTION = ["test", "--select", "riv_no_diagnostic_fails", "riv_no_diagnostic_warns"]


def test_diagnostics_warn_until_a_project_raises_them_to_errors(tmp_path):
    project = Project(tmp_path)
    with project.connect() as connection:
        connection.execute(
            "create table riv_diagnostics as from (values ('a', 'ok'), ('b', 'warn'),"
            " ('c''s', 'warn'), ('d', 'fail'), ('e', 'info')) as t(diagnostic, status)"
        )
    inputs = {"riv_summaries": "a.b"}
    results = project.dbt(*SELECTION, variables=inputs)
    assert sorted((r.status, r.failures) for r in results) == [("warn", 1), ("warn", 2)]

    strict = {"riv_diagnostics_severity": "error", "riv_diagnostics_ignore": ["c's", "d"]}
    with pytest.raises(DbtError, match=r"^Got 1 result, configured to fail[^\n]*$"):
        project.dbt(*SELECTION, variables=inputs | strict)


def test_a_diagnostic_can_fail_or_be_ignored_for_one_analysis_or_all(tmp_path):
    project = Project(tmp_path)
    with project.connect() as connection:
        connection.execute("""
            create table riv_diagnostics as select *, 'warn' as status
            from (values ('a'), ('b''s'), ('c')) t(analysis),
                (values ('drift'), ('curvature')) u(diagnostic)""")
    variables = {
        "riv_summaries": "a.b",
        "riv_diagnostics_fail_on": "drift",
        "riv_analyses": [
            {"name": "a", "fail_on": ["curvature"]},
            {"name": "b's", "ignore": ["drift"]},
        ],
    }
    (warned,) = project.dbt("test", "--select", "riv_no_diagnostic_warns", variables=variables)
    assert warned.failures == 5
    with pytest.raises(DbtError, match=r"^Got 3 results, configured to fail"):
        project.dbt("test", "--select", "riv_required_diagnostics_pass", variables=variables)


def test_fail_on_knows_every_diagnostic_that_can_warn(project):
    message = project.error({"riv_summaries": "a.b", "riv_diagnostics_fail_on": ["drfit"]})
    assert message.startswith("riv_diagnostics_fail_on is 'drfit'; it must be one of: ")
    library = ROOT / "python_models" / "regularized_iv"
    source = "".join(path.read_text() for path in library.rglob("*.py"))
    only_inform = {
        "changing_split",
        "constant_candidates",
        "control_arms",
        "direct_effect_size",
        "extreme_variances",
        "scarce_candidates",
    }
    names = set(re.findall(r'(?:Check|graded)\(\s*"(\w+)"', source)) - only_inform
    assert len(names) > 25
    assert names <= set(re.findall(r"\w+", message))
