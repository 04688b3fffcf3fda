"""A separate project installs the package by each route, and runs dbt's commands on it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

from inputs import analyses, analysis, simulate, unit_tables
from project import MOMENTS, ROOT, SETTINGS, DbtError, Project
from regularized_iv.tables import TABLES, dtype

UNITS = unit_tables(simulate(0))
VARS = analyses(
    analysis(drivers=["x", "x2"]),
    riv_assignments="{{ ref('shop', 'exposures') }}",
    riv_outcomes="{{ source('raw', 'outcomes') }}",
    riv_scenarios=[{"name": "more", "analysis": "main", "changes": {"x": 1}}],
)
SOURCES = {"sources": [{"name": "raw", "schema": "inputs", "tables": [{"name": "outcomes"}]}]}
NO_EFFECTS = "select 'e' as experiment_id, 'x' as metric, 1 as effect, 1 as std_error limit 0"
DUCKDB_TYPES = {"string": "VARCHAR", "Float64": "DOUBLE", "Int64": "BIGINT", "boolean": "BOOLEAN"}


def shop(folder, package):
    project = Project(folder, install=False)
    project.load(**UNITS)
    project.configure(vars=VARS)
    project.write("models/exposures.sql", "select * from inputs.assignments")
    project.write("models/sources.yml", yaml.safe_dump(SOURCES))
    project.write("packages.yml", yaml.safe_dump({"packages": [package]}))
    project.dbt("deps")
    return project


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def assert_results(project):
    estimates = project.table("riv_coefficients order by driver")["estimate"]
    assert list(estimates) == pytest.approx([2, -1], abs=0.3)
    built = set(project.query("show tables")["name"]) - {"exposures"}
    assert built >= {f"riv_{name}" for name in TABLES}
    assert [name for name in built if "riv" not in name or "demo" in name] == []


def column_types(project):
    columns = project.query("from duckdb_columns() order by column_index").groupby("table_name")
    return {
        name: columns.get_group(f"riv_{name}")[["column_name", "data_type"]].values.tolist()
        for name in TABLES
    }


def declared_types():
    return {
        name: [[column, DUCKDB_TYPES.get(dtype(name, column), "TIMESTAMP")] for column in columns]
        for name, columns in TABLES.items()
    }


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """A project after each command in turn, and what each one showed."""
    project, warnings = shop(tmp_path_factory.mktemp("local"), {"local": str(ROOT)}), {}
    for command in ["compile", "docs generate", "build --empty"]:
        project.dbt(*command.split())
        warnings[command] = project.warnings()
    empty = column_types(project), [len(project.table(f"riv_{name}")) for name in TABLES]
    project.dbt("build")
    return project, warnings | {"build": project.warnings()}, empty


def test_local_path_gives_the_result_tables_and_no_demo(local):
    assert_results(local[0])


def test_commands_work_before_any_run_with_no_warning_or_deprecation(local):
    assert {command: found for command, found in local[1].items() if found} == {}


def test_result_tables_have_the_librarys_columns_and_types(local):
    assert column_types(local[0]) == declared_types()


def test_dbt_build_empty_gives_typed_empty_tables(local):
    types, lengths = local[2]
    assert types == declared_types()
    assert not any(lengths)


def test_input_tables_are_untouched(local):
    for name, rows in UNITS.items():
        pd.testing.assert_frame_equal(local[0].table(f"inputs.{name}"), rows, check_dtype=False)
    assert set(local[0].query("show tables from inputs")["name"]) == set(UNITS)


def test_git_url_gives_the_result_tables_and_no_demo(tmp_path):
    """The repository holds the work tree's files, so that uncommitted changes are tested too."""
    origin = tmp_path / "origin"
    unwanted = shutil.ignore_patterns(
        ".git", *(ROOT / ".gitignore").read_text().replace("/", "").split()
    )
    shutil.copytree(ROOT, origin, ignore=unwanted)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ["init -b main", "add .", "commit --no-verify --no-gpg-sign -m package"]:
        call(*git, *command.split())
    call(*git, "tag", "v1")
    project = shop(tmp_path / "shop", {"git": origin.as_uri(), "revision": "v1"})
    project.dbt("run")
    assert project.warnings() == []
    assert_results(project)


def test_wheel_gives_the_result_tables_from_its_own_library_and_project(tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    scripts = Path(sys.executable).parent
    environment = {k: v for k, v in os.environ.items() if not k.startswith("DBT_")}
    environment["PYTHONPATH"] = str(site)
    folder = Path(call(scripts / "riv", "path", env=environment).strip())
    assert folder.is_relative_to(site)

    project = shop(tmp_path / "shop", {"local": str(folder)})
    shown = call(scripts / "dbt", "build", cwd=project.folder, env=environment)
    assert "WARN=0" in shown and "WARNING" not in shown
    assert_results(project)


@pytest.mark.parametrize(
    "inputs",
    [
        {name: rows.head(0).astype({"unit_id": int}) for name, rows in UNITS.items()},
        {"effect_estimates": NO_EFFECTS},
    ],
    ids=["units", "effects"],
)
def test_empty_inputs_give_typed_tables_with_no_estimate(project, inputs):
    project.run(analyses(), **inputs)
    assert column_types(project) == declared_types()
    assert project.table("riv_arm_stats").empty
    assert project.table("riv_estimator_comparison where status <> 'not_identified'").empty


def test_project_that_makes_every_model_a_view_is_told_where_to_move_that(project):
    project.configure(vars=analyses() | project.load(**UNITS), models={"+materialized": "view"})
    with pytest.raises(DbtError, match="under your own project's name"):
        project.dbt("run")


def test_compile_works_after_a_change_of_input_form(project):
    project.run(analyses(), SETTINGS, **UNITS)
    assert project.run(analyses(), MOMENTS, command="compile", effect_estimates=NO_EFFECTS)
    with pytest.raises(DbtError, match="Include that model"):
        project.run(analyses(), "stg_riv__summaries", effect_estimates=NO_EFFECTS)
