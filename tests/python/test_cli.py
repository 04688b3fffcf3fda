"""The `riv` command as a user runs it. Only the tests that call `riv` start dbt."""

import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from linearmodels.iv import IV2SLS
from pandas import get_dummies

from arm_frames import simulate_units
from regularized_iv import duck
from regularized_iv.cli import build_parser, main, store
from regularized_iv.cli.settings import dbt_vars, input_files
from regularized_iv.errors import InputError

ODD = "it's {{ 7 * 7 }} {% x é"
SUMMARIES = ["fit", "--summaries", "in.csv"]
ANALYSIS = [*SUMMARIES, "--outcome", "y", "--drivers", "x"]


def riv(*arguments, **environment):
    program = "import sys; from regularized_iv.cli import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments],
        env=os.environ | {"PYTHONUTF8": "1", **environment},
        capture_output=True,
        encoding="utf-8",
    )


def query(database, sql):
    with duckdb.connect(database) as connection:
        return connection.execute(sql).fetchall()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("experiment_id,arm_id,metric,n,mean,variance\n")


def test_fit_equals_unit_level_tsls_and_touches_only_its_own_tables():
    units = simulate_units(3, strength=2).rename_axis("user").reset_index()
    duckdb.from_df(units[["experiment_id", "arm_id", "user"]]).write_parquet("arms.parquet")
    outcomes = units[["user", "x1", "x2", "y"]].rename(columns={"x2": ODD, "y": "Y"})
    outcomes.to_csv("users.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    query(
        "mine.duckdb",
        "create table outcomes as select 1; create view riv_backtest as select 1 analysis",
    )
    before = contents()

    run = riv(
        *("fit", "--assignments", "arms.parquet", "--outcomes", "users.csv"),
        *("--column", "unit_id=user", "--outcome", "y", "--drivers", f"x1,{ODD}", "--name", ODD),
        *("--where", "experiment_id not in ('e0', '{{ 1 / 0 }}')", "--database", "mine.duckdb"),
        DBT_TARGET="production",
        DBT_TARGET_PATH=str(Path("target").resolve()),
    )

    assert run.returncode == 0, run.stderr
    assert f"{ODD}: Change in y when a driver rises by one, from 24 experiments" in run.stdout
    assert "riv_coefficients" in run.stderr
    assert [path.name for path, data in contents().items() if data != before.get(path)] == [
        "mine.duckdb"
    ]
    assert query("mine.duckdb", "from outcomes") == [(1,)]
    kept = units[units.experiment_id != "e0"]
    arms = get_dummies(kept.experiment_id + kept.arm_id, dtype=float).filter(regex=r"a\d")
    expected = IV2SLS(
        kept.y, get_dummies(kept.experiment_id, dtype=float), kept[["x1", "x2"]], arms
    ).fit()
    found = query(
        "mine.duckdb",
        "select driver, estimate from riv_estimator_comparison where estimator = 'tsls'",
    )
    assert dict(found) == pytest.approx(
        {"x1": expected.params.x1, ODD: expected.params.x2}, rel=1e-8
    )


def test_by_reads_labels_from_any_file_and_they_are_no_candidates():
    units = simulate_units(3, strength=2).rename_axis("unit_id").reset_index()
    units = units.assign(os=units.unit_id % 2, plan=(units.unit_id // 2 % 2).map("00{}".format))
    units[["experiment_id", "arm_id", "unit_id", "os"]].to_csv("arms.csv", index=False)
    units[["unit_id", "x1", "x2", "y", "plan"]].to_csv("users.csv", index=False)
    teams = units[["experiment_id"]].drop_duplicates().assign(team=[ODD] * 12 + ["1.50"] * 13)
    teams.to_csv("tests.csv", index=False)
    run = riv(
        *("fit", "--assignments", "arms.csv", "--outcomes", "users.csv", "--outcome", "y"),
        *("--experiments", "tests.csv", "--candidates", "all", "--by", "os,plan,team"),
        *("--database", "mine.duckdb"),
    )
    assert run.returncode == 0, run.stderr
    assert re.search(r"x1 by plan .*\n.*\n  000 +0\.[45].*\n  001 +0\.[45]", run.stdout)
    assert "curvature" not in run.stdout
    assert set(query("mine.duckdb", "select driver from riv_driver_ranking")) == {("x1",), ("x2",)}
    segments = query("mine.duckdb", "select segment from riv_segment_coefficients")
    assert {("0",), ("1",), (ODD,), ("1.50",)} <= set(segments)


def test_an_error_inside_dbt_is_short_and_keeps_earlier_results():
    Path("in.csv").write_text("experiment_id,arm_id,metric,n,mean,variance\ne,a,revenue,9,1,1\n")
    query("mine.duckdb", "create table riv_coefficients as select 'earlier' as analysis")
    before = contents()
    run = riv(*ANALYSIS, "--quiet", "--database", "mine.duckdb")
    assert (run.returncode, run.stdout) == (1, "")
    assert re.fullmatch(r"riv fit: .*unknown metric 'y'.*revenue.*\n", run.stderr)
    assert contents() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit"], "Give --assignments"),
        (["fit", "--summaries", "absent.csv"], "no file absent.csv"),
        ([*SUMMARIES, "--outcome", "y"], "both --outcome and --drivers"),
        ([*ANALYSIS, "--column", "unit=user"], "experiment_id, arm_id, metric"),
        ([*ANALYSIS, "--column", "mean=average"], "no column 'average'"),
        ([*ANALYSIS, "--metric", "rate"], "should look like"),
        ([*ANALYSIS, "--metric", "rate={ratio: [a"], "--metric rate"),
        ([*ANALYSIS, "--data-complete-through", "current_date - 2"], "2026-06-30"),
        ([*ANALYSIS, "--data-complete-through", "01/02/2026"], "2026-06-30"),
        ([*ANALYSIS, "--settings", "absent.yml"], "absent.yml"),
        ([*ANALYSIS, "--database", "in.csv"], "not a valid DuckDB database"),
        ([*ANALYSIS, "--database", "absent/r.duckdb"], "no folder absent"),
        (["report"], "no .duckdb file. Pass --database"),
        (["report", "--database", "absent.duckdb"], "no file absent.duckdb"),
        (["report", "--output", "in.csv"], "would overwrite"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(capsys, arguments, cause):
    before = contents()
    assert main(arguments) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert contents() == before


def settings_from(text, *flags):
    Path("settings.yml").write_text(text)
    arguments = build_parser().parse_args([*SUMMARIES, "--settings", "settings.yml", *flags])
    return dbt_vars(arguments, input_files(arguments))


def test_flags_override_the_settings_file():
    text = """
    vars:
      riv_analyses: [{name: a, outcome: y, drivers: x}]
      riv_confidence_level: 0.8
      riv_data_complete_through: 2026-06-30
      riv_columns: {summaries: {n: users, mean: avg}}
    """
    flags = ["--confidence-level", "0.9", "--column", "summaries.mean=average"]
    flags += ["--metric", "rate={ratio: [x, z]}", "--noise-correlations", "independent"]
    assert settings_from(text, *flags) == {
        "riv_summaries": "inputs.summaries",
        "riv_noise_correlations": "independent",
        "riv_analyses": [{"name": "a", "outcome": "y", "drivers": "x"}],
        "riv_confidence_level": 0.9,
        "riv_data_complete_through": "2026-06-30",
        "riv_columns": {"summaries": {"n": "users", "mean": "average"}},
        "riv_metrics": {"rate": {"ratio": ["x", "z"]}},
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("riv_missing_units: '{{ 7 * 7 }}'", "no Jinja"),
        ("riv_arms: some.table", "pass the file with --arms"),
        ("analyses: []", "start with riv_"),
        ("- a list", "key: value"),
    ],
)
def test_a_wrong_settings_file_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        settings_from(text, "--outcome", "y", "--drivers", "x")


def test_a_users_table_with_a_results_name_is_not_replaced():
    query("mine.duckdb", "create table RIV_predictions as select 1 as forecast")
    with pytest.raises(InputError, match="riv_predictions that is not a result"):
        store.check_destination(Path("mine.duckdb"))


def test_a_copy_that_fails_halfway_keeps_earlier_results():
    query("mine.duckdb", "create table riv_coefficients as select 'earlier' as analysis")
    with duck.connect() as connection, pytest.raises(InputError, match="Could not write"):
        connection.execute(
            "attach ':memory:' as scratch; create table scratch.riv_coefficients as select 'new'"
        )
        store.keep_results(connection, Path("mine.duckdb"))
    assert query("mine.duckdb", "from riv_coefficients") == [("earlier",)]


def test_path_prints_the_dbt_package(capsys):
    assert main(["path"]) == 0
    project = Path(capsys.readouterr().out.strip()) / "dbt_project.yml"
    assert "name: regularized_iv" in project.read_text()


def test_help_imports_no_heavy_library():
    run = riv("fit", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert "--effect-estimates" in run.stdout
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert imported & {"argparse", "dbt", "duckdb", "numpy", "pandas"} == {"argparse"}


def test_all_candidates_are_a_files_columns_of_numbers():
    units = simulate_units(3, strength=2).rename_axis("unit_id").reset_index()
    units[["experiment_id", "arm_id", "unit_id"]].to_csv("arms.csv", index=False)
    outcomes = units[["unit_id", "x1", "x2", "y"]].assign(country="fr", later=units["y"], zip="1")
    outcomes.loc[3, "zip"] = "W1"
    outcomes.to_csv("users.csv", sep=";", decimal=",", index=False)
    files = ["fit", "--assignments", "arms.csv", "--outcomes", "users.csv", "--quiet"]
    search = [*files, "--outcome", "y", "--candidates", "all", "--compare-to", "x1"]

    assert "'W1' (zip, data row 4) is not a plain number" in riv(*search).stderr
    printed = riv(*search, "--except", "Later,zip").stdout
    assert re.findall(r"^  (\w+) +\d\.\d\d +\d+ ", printed, re.MULTILINE) in (
        ["x1", "x2"],
        ["x2", "x1"],
    )
    assert "gap to proxy" in printed
