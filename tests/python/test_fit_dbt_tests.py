"""The dbt tests over riv_diagnostics, on a table of known rows."""

import pytest

from project import DbtError, Project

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
