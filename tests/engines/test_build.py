"""The command itself, and the rows that it sends back."""

import cases
import numpy as np
import pandas as pd
import pytest
from compare import RESULT_TABLES, read, riv_build

from project import FIT, Project
from regularized_iv.cli import handover
from regularized_iv.tables import TABLES
from regularized_iv.warehouse import fit_all


def test_dbt_run_says_how_to_finish_and_riv_build_does(postgres):
    variables, inputs = cases.effects()
    postgres.run(variables, command="compile", **inputs)
    postgres.run(variables, **inputs)
    assert any("Run `riv build`" in event.info.msg for event in postgres.events)
    assert len(postgres.table("riv_arm_stats")) > 0
    assert all(table.empty for table in read(postgres, RESULT_TABLES).values())

    assert riv_build(postgres, variables, "-s", "int_riv__fit+", **inputs) == 0
    assert len(postgres.table("riv_coefficients")) == 2
    postgres.run(variables, command="test", **inputs)
    postgres.dbt("docs", "generate", variables={**postgres.load(**inputs), **variables})

    assert riv_build(postgres, variables, "--empty", **inputs) == 0
    assert postgres.table("riv_coefficients").empty


def test_many_rows_arrive_with_every_bit_and_character(engine, monkeypatch):
    rng, n = np.random.default_rng(0), 45_000
    sent = pd.DataFrame(
        {
            "result_table": "riv_influence",
            "text_experiment_id": [f"{number:05} 🙂 {cases.TEXT}\t\\u0041" for number in range(n)],
            "estimate_without": rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
        }
    )
    monkeypatch.setattr(handover, "fit_all", lambda *tables: pd.concat([fit_all(*tables), sent]))
    variables, inputs = cases.effects()
    assert riv_build(engine, variables, "--select", FIT, "riv_influence", **inputs) == 0

    found = engine.query("select * from riv_influence where analysis is null order by 2")
    assert list(found["experiment_id"]) == list(sent["text_experiment_id"])
    assert list(found["estimate_without"]) == list(sent["estimate_without"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--no-such-flag"], "No such option"),
        (["--target", "elsewhere"], "does not have a target named 'elsewhere'"),
        (["--select=nothing"], "No model was selected"),
        ([], "regularized_iv has no input"),
    ],
)
def test_errors_take_one_line(tmp_path, capsys, flags, expected):
    assert riv_build(Project(tmp_path), {}, *flags) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("riv build: ") and expected in line


def test_a_fit_that_refuses_its_input_leaves_the_last_results(postgres, capsys):
    variables, inputs = cases.summaries()
    assert riv_build(postgres, variables, "--select", FIT, **inputs) == 0
    before = postgres.table("riv_coefficients")
    inputs["summary_covariances"]["covariance"] = 1e6
    assert riv_build(postgres, variables, "--select", FIT, **inputs) == 1
    assert "riv build: Analysis" in capsys.readouterr().err
    pd.testing.assert_frame_equal(postgres.table("riv_coefficients"), before)


def test_the_users_models_and_views_survive_a_build(postgres):
    variables, inputs = cases.effects()
    postgres.load(**inputs)
    postgres.write("models/readouts.sql", "select * from inputs.effect_estimates")
    postgres.configure(
        vars=variables | {"riv_effect_estimates": "{{ ref('shop', 'readouts') }}"},
        models={"shop": {"+materialized": "table"}},
    )
    assert riv_build(postgres, {}, "--select", "+package:regularized_iv") == 0
    postgres.execute("""
        create view answers as select driver, estimate from riv_coefficients;
        create view on_a_view as select * from answers;
        create view unrelated as select * from readouts;
        delete from readouts where experiment_id > 11;
        alter table riv_coefficients drop column p_value, add column older int""")
    before = postgres.table("on_a_view")

    assert riv_build(postgres, {}) == 0
    assert postgres.table("unrelated")["experiment_id"].max() == 11
    after = postgres.table("on_a_view")
    assert list(after["driver"]) == list(before["driver"]) and not after.equals(before)
    assert set(postgres.table("riv_coefficients")) == set(TABLES["coefficients"])
