"""`riv report` through a user's dbt project."""

import pandas as pd
from dbt.adapters.duckdb.connections import DuckDBConnectionManager

from inputs import analyses, simulate, unit_tables
from project import Project
from regularized_iv.cli import main
from regularized_iv.cli.showing import show_results
from regularized_iv.report.source import REPORT_TABLES, checked

ALIASES = """
{% macro generate_alias_name(custom_alias_name=none, node=none) %}my_{{ node.name }}{% endmacro %}
"""


def test_results_are_read_whole_under_a_projects_aliases(tmp_path, monkeypatch, capsys):
    project, units = Project(tmp_path), simulate(0)
    units["experiment_id"] = units["experiment_id"].str.replace("e", "00")
    project.write("macros/aliases.sql", ALIASES)
    project.configure(vars=project.load(**unit_tables(units)) | analyses())
    monkeypatch.chdir(tmp_path)
    assert main(["report"]) == 1
    assert "Build them first" in capsys.readouterr().err
    DuckDBConnectionManager.close_all_connections()

    project.dbt("run")
    assert main(["report"]) == 0
    assert capsys.readouterr().out == "Wrote report.html from the dbt project\n"
    shown = checked(show_results([]))
    DuckDBConnectionManager.close_all_connections()
    stored = checked({name: project.table(f"my_riv_{name}") for name in REPORT_TABLES})
    for name in REPORT_TABLES:
        pd.testing.assert_frame_equal(shown[name], stored[name], obj=name)
