"""What a run does with the tables that the last one left."""

import cases
import pandas as pd
import pytest
from compare import MOMENT_TABLES, assert_same, read, riv_build

import archive
from inputs import assert_moments
from project import FIT, MOMENTS, DbtError, Project

STORED = "+riv_stored_moments"
ANSWER = f"{FIT} riv_diagnostics"


def plain_units():
    rows = cases.population().rename(columns={"USER_ID": "unit_id"})
    return rows, {"riv_analyses": [cases.ANALYSIS]}


def unit_inputs(rows):
    return {
        "assignments": rows[["experiment_id", "arm_id", "unit_id"]],
        "outcomes": rows[["unit_id", *cases.METRICS]],
        "experiments": cases.experiments(rows),
    }


def reduced_experiments(project):
    return set(project.query("select experiment_id from int_riv__fresh_moments")["experiment_id"])


def said(project):
    return "\n".join(e.info.msg for e in project.events if e.info.level == "info")


def test_rerun_skips_final_experiments_and_counts_late_rows(engine, tmp_path_factory):
    rows, variables = plain_units()
    running = set(cases.experiments(rows).query("not is_final")["experiment_id"])
    is_late = rows["experiment_id"].isin(running) & (rows.index > 2000)
    engine.run(variables, STORED, **unit_inputs(rows[~is_late]))
    engine.run(variables, MOMENTS, **unit_inputs(rows))

    duckdb = Project(tmp_path_factory.mktemp("duckdb"))
    duckdb.run(variables, MOMENTS, **unit_inputs(rows))
    assert reduced_experiments(engine) == running
    assert_same(read(engine, MOMENT_TABLES), read(duckdb, MOMENT_TABLES))


def test_spark_keeps_the_store_where_dbt_drops_a_table_first(spark):
    tables = archive.tables()
    spark.configure(models={"+materialized": "table"}, vars=archive.SETTINGS | spark.load(**tables))
    spark.dbt("run", "--select", STORED)
    before = len(spark.table("riv_stored_moments"))
    # A rebuild that was killed after its drop leaves this.
    spark.execute("alter table riv_stored_moments rename to riv_stored_moments__backup")
    spark.load(**archive.without(tables, "experiment_id == 'e0'"))
    spark.dbt("run", "--select", STORED)

    assert len(spark.table("riv_stored_moments")) >= before > 0
    assert set(spark.table("int_riv__versions where experiment_id = 'e0'")["source"]) == {"stored"}
    tables = spark.query("show tables like 'riv_stored_moments*'").query("not isTemporary")
    assert list(tables["tableName"]) == ["riv_stored_moments"]


def test_version_1_opens_with_its_source_rows_gone(engine):
    tables, purged = archive.tables(), "experiment_id in ['e0', 'e1']"
    engine.load(old=archive.VERSION_1)
    engine.execute("create schema if not exists results")
    engine.execute("create table results.riv_stored_moments as select * from inputs.old")
    engine.run(archive.SETTINGS, MOMENTS, **archive.without(tables, purged))
    for name, metrics in archive.METRICS.items():
        assert_moments(engine, name, archive.units(tables).dropna(subset=metrics), metrics)


def test_a_table_that_fails_its_check_is_not_kept(engine):
    variables, inputs = cases.effects()
    good = inputs["effect_estimates"]
    engine.run(variables, "+stg_riv__summaries", effect_estimates=good)
    before = read(engine, ["stg_riv__summaries"])
    with pytest.raises(DbtError, match="riv_effect_estimates has NaN or infinity"):
        bad = good.assign(effect=float("inf"))
        engine.run(variables, "+stg_riv__summaries", effect_estimates=bad)
    assert_same(read(engine, before), before)


def test_dbt_alone_keeps_the_results_and_marks_them_once_stale(engine):
    variables, inputs = cases.effects()
    assert riv_build(engine, variables, "--select", FIT, **inputs) == 0
    fitted = engine.table("riv_coefficients").set_index("driver").sort_index()

    engine.run(variables, ANSWER, **inputs)
    assert "still holds" in said(engine)
    kept = engine.table("riv_coefficients").set_index("driver").sort_index()
    pd.testing.assert_frame_equal(kept, fitted)

    inputs["effect_estimates"].loc[0, "effect"] += 0.001
    engine.run(variables, ANSWER, **inputs)
    engine.run(variables, "int_riv__fit riv_coefficients riv_diagnostics", **inputs)
    assert "Run `riv build`" in said(engine)
    stale = engine.table("riv_coefficients").set_index("driver").sort_index()
    pd.testing.assert_frame_equal(
        stale, fitted.assign(warnings="stale_results, " + fitted["warnings"])
    )
    checks = engine.query("select * from riv_diagnostics where diagnostic = 'stale_results'")
    assert list(checks["analysis"]) == [cases.TEXT]


def test_empty_build_gives_empty_tables_and_passes_its_tests(engine):
    rows, variables = plain_units()
    engine.run(variables, ANSWER, "--empty", command="build", **unit_inputs(rows))
    assert engine.table("riv_arm_stats").empty
    assert engine.table("riv_coefficients").empty
