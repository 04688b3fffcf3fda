"""A final experiment's moments may be the only copy: no command loses them or leaves wrong ones."""

import pandas as pd
import pytest

import archive
from inputs import analyses, analysis, assert_moments, pick
from project import FIT, MOMENTS, Project

TABLES = archive.tables()
OLDEST = "experiment_id in ['e0', 'e1']"


def assert_archive(project, tables=TABLES):
    units = archive.units(tables)
    for name, metrics in archive.METRICS.items():
        assert_moments(project, name, units.dropna(subset=metrics), metrics)


def left_out(project, name):
    rows = project.table(f"int_riv__counts where analysis = '{name}'")
    return set(pick(rows, reason="source_rows_deleted")["experiment_id"])


@pytest.fixture
def settings(project):
    """The vars of a project that has stored its final experiments."""
    variables = archive.SETTINGS | project.load(**TABLES)
    project.run(variables, "+riv_stored_moments")
    return variables


PURGES = {
    "all rows": archive.without(TABLES, OLDEST),
    "some units": archive.without(TABLES, f"{OLDEST} and unit_id % 3 == 0"),
    "outcomes": archive.without(TABLES, f"{OLDEST} and unit_id % 3 == 0", ["outcomes"]),
    "some units' events": archive.without(TABLES, f"{OLDEST} and unit_id % 3 == 0", ["events"]),
    "old events": TABLES | {"events": TABLES["events"].query("occurred_at > '2026-02-04'")},
    "metrics now zero": TABLES | {"outcomes": TABLES["outcomes"].eval("x = x * (unit_id >= 120)")},
}


@pytest.mark.parametrize("purge", PURGES)
def test_deleted_rows_cost_a_final_experiment_nothing_even_in_a_full_refresh(
    project, settings, purge
):
    project.run(settings, MOMENTS, "--full-refresh", **PURGES[purge])
    assert_archive(project)


@pytest.mark.parametrize("purge", ["all rows", "some units", "old events"])
def test_new_settings_leave_a_purged_experiment_out_and_old_ones_bring_it_back(
    project, settings, purge
):
    capped = settings | {"riv_metrics": settings["riv_metrics"] | {"y": {"cap": "p99"}}}
    project.run(capped, MOMENTS, **PURGES[purge])
    assert (left_out(project, "columns"), left_out(project, "events")) == ({"e0", "e1"}, set())
    assert "e0" not in set(project.table("riv_arm_stats where metric = 'y'")["experiment_id"])
    project.run(settings, MOMENTS)
    assert_archive(project)


def test_the_results_name_what_is_only_stored_and_what_is_left_out(project, settings):
    more = [*settings["riv_analyses"], analysis("new", "y", ["z"], where="experiment_id <> 'e1'")]
    project.run(settings | {"riv_analyses": more}, FIT, **PURGES["all rows"])
    found = project.result("riv_diagnostics").set_index(["analysis", "diagnostic"])["message"]
    assert "(e0, e1)" in found["columns", "only_stored"]
    assert "(e0)" in found["new", "source_rows_deleted"]
    rows = pick(project.result("riv_exclusions"), reason="source_rows_deleted")
    assert rows[["analysis", "experiment_id", "n_units"]].values.tolist() == [["new", "e0", 30]] * 2


def test_unmarking_an_experiment_accepts_the_rows_that_are_left(project, settings):
    fewer = PURGES["some units"]
    project.run(settings, MOMENTS, **fewer | {"experiments": TABLES["experiments"][2:]})
    project.run(settings, MOMENTS, **fewer)
    assert_archive(project, fewer)


def test_dry_runs_and_partial_refreshes_lose_nothing(project, settings):
    project.run(settings, MOMENTS, **PURGES["all rows"])
    for select, *flags in [
        ("riv_stored_moments+ --exclude int_riv__fit+", "--full-refresh"),
        (MOMENTS, "--empty", "--full-refresh"),
        ("int_riv__sums+ --exclude int_riv__fit+",),
    ]:
        project.run(settings, select, *flags)
    # As when the dry run has emptied the user's own list of experiments.
    project.run(settings, MOMENTS, experiments=TABLES["experiments"].head(0))
    project.run(settings, MOMENTS, experiments=TABLES["experiments"])
    assert_archive(project)


def test_a_refresh_that_changes_nothing_adds_nothing(project, settings):
    before = len(project.table("riv_stored_moments"))
    project.run(settings, MOMENTS, "--full-refresh")
    assert len(project.table("riv_stored_moments")) == before


@pytest.mark.parametrize(
    ("name", "formula"), [("outcomes", "y = y / 100"), ("events", "value = value / 100")]
)
def test_a_redefined_metric_is_reduced_again_and_never_mixed(project, settings, name, formula):
    changed = TABLES | {name: TABLES[name].eval(formula)}
    project.run(settings, MOMENTS, **archive.without(changed, "experiment_id == 'e0'"))
    stale, other = ("columns", "events") if name == "outcomes" else ("events", "columns")
    assert (left_out(project, stale), left_out(project, other)) == ({"e0"}, set())
    units = archive.units(changed).dropna(subset=archive.METRICS[stale])
    assert_moments(project, stale, units.query("experiment_id != 'e0'"), archive.METRICS[stale])


def counted(tables):
    """The tables with y as a count over the events, as a user's model might compute it."""
    counts = tables["outcomes"]["unit_id"].map(tables["events"]["unit_id"].value_counts())
    return tables | {"outcomes": tables["outcomes"].assign(y=counts.fillna(0))}


def test_counts_that_decay_with_a_purge_upstream_replace_nothing(project):
    settings = archive.SETTINGS | analyses() | project.load(**counted(TABLES))
    project.run(settings, MOMENTS)
    before = project.table("riv_arm_stats order by all")
    for cut, flags in [("2026-04-06", []), ("2026-04-09", ["--full-refresh"])]:  # through e3
        purged = TABLES | {"events": TABLES["events"].query(f"occurred_at > '{cut}'")}
        project.run(settings, MOMENTS, *flags, **counted(purged))
        pd.testing.assert_frame_equal(project.table("riv_arm_stats order by all"), before)


def test_fewer_events_in_every_experiment_are_a_new_definition(project, settings):
    stricter = TABLES | {"events": TABLES["events"].query("value > 9")}
    project.run(settings, MOMENTS, **stricter)
    assert_archive(project, stricter)


def test_moments_stored_from_a_short_log_give_way_to_the_whole_one(project):
    project.run(archive.SETTINGS, MOMENTS, **PURGES["old events"])
    project.run(archive.SETTINGS, MOMENTS, **TABLES)
    assert_archive(project)


def test_an_edit_to_one_final_experiment_waits_for_a_full_refresh(project, settings):
    edited = TABLES | {"outcomes": TABLES["outcomes"].eval("y = y + (unit_id < 60)")}
    project.run(settings, MOMENTS, **edited)
    assert_archive(project)
    project.run(settings, MOMENTS, "--full-refresh")
    assert_archive(project, edited)


def with_models(project, **configs):
    """Vars that read the inputs through models of the user's, which dbt can sample."""
    project.load(**TABLES)
    for name in TABLES:
        project.write(f"models/{name}.sql", f"select * from inputs.{name}")
    times = {"assignments": "assigned_at", "events": "occurred_at"}
    own = {name: {"+event_time": column} for name, column in times.items()}
    refs = {f"riv_{name}": f"{{{{ ref('shop', '{name}') }}}}" for name in TABLES}
    project.configure(vars=archive.SETTINGS | refs, models={"shop": own, **configs})


def test_new_code_upstream_is_noticed_where_no_sampled_unit_shows_it(project):
    with_models(project)
    project.write("macros/own.sql", "{% macro bonus() %} 0 {% endmacro %}")
    project.write(
        "models/outcomes.sql", "select * replace (y + {{ bonus() }} as y) from inputs.outcomes"
    )
    project.dbt("run", "--select", "+riv_stored_moments")
    formula = "y + 50 * (unit_id % 30 == 15)"
    project.write(
        "macros/own.sql", "{% macro bonus() %} if(unit_id % 30 = 15, 50, 0) {% endmacro %}"
    )
    project.dbt("run", "--select", *MOMENTS.split())
    assert_archive(project, TABLES | {"outcomes": TABLES["outcomes"].eval(f"y = {formula}")})


def test_a_retention_filter_in_the_users_model_is_no_new_definition(project):
    with_models(project)
    project.dbt("run", "--select", "+riv_stored_moments")
    project.write("models/outcomes.sql", "select * from inputs.outcomes where unit_id >= 240")
    project.dbt("run", "--select", *MOMENTS.split())
    assert_archive(project)


def test_taking_back_a_new_definition_restores_the_purged_experiments(project):
    with_models(project)
    project.dbt("run", "--select", "+riv_stored_moments")
    project.load(**PURGES["all rows"])
    for columns, expected in [("* replace (2 * y as y)", {"e0", "e1"}), ("*", set())]:
        project.write("models/outcomes.sql", f"select {columns} from inputs.outcomes")
        project.dbt("run", "--select", *MOMENTS.split())
        assert left_out(project, "columns") == expected
    assert_archive(project)


def test_a_faulty_load_that_is_mended_restores_the_purged_experiments(project, settings):
    purged = archive.without(TABLES, f"experiment_id in {archive.FINALS[:3]}")
    project.run(settings, MOMENTS, **purged | {"outcomes": purged["outcomes"].eval("y = 9 * y")})
    assert left_out(project, "columns") == {"e0", "e1", "e2"}
    project.run(settings, MOMENTS, **purged)
    assert_archive(project)


def test_a_sampled_run_is_not_ok_and_stores_nothing(project):
    with_models(project)
    window = "{'start': '2026-01-03', 'end': '2026-06-03'}"
    project.dbt("run", "--select", FIT, "--sample", window)
    assert project.table("riv_stored_moments").empty
    answers = project.table("int_riv__fit where result_table <> 'riv_diagnostics'")
    assert set(answers["text_status"].dropna()) & {"ok", "doubtful"} == {"doubtful"}
    assert project.table("riv_coefficients")["warnings"].str.startswith("sampled_run").all()
    project.dbt("run", "--select", *MOMENTS.split())
    assert_archive(project)


def test_sums_made_under_other_settings_are_refused(project, settings):
    project.run(settings | analyses(), "stg_riv__settings")
    assert "settings have changed" in project.error(settings, "int_riv__versions")


class InPlace(Project):
    """dbt-duckdb drops a table before it builds it, as it does for DuckLake."""

    def output(self):
        return super().output() | {"capabilities": {"supports_rename": False}}


@pytest.mark.parametrize("config", [{}, {"+materialized": "table", "+full_refresh": True}])
def test_the_store_survives_an_adapter_that_drops_tables_first(tmp_path, config):
    project = InPlace(tmp_path)
    project.configure(
        vars=archive.SETTINGS | project.load(**TABLES), models={"regularized_iv": config}
    )
    project.dbt("run", "--select", "+riv_stored_moments")
    project.load(**PURGES["all rows"])
    project.dbt("run", "--select", *MOMENTS.split())
    assert not any("rename to" in event.info.msg for event in project.events)
    assert_archive(project)


@pytest.fixture
def version_1(project):
    with project.connect() as connection:
        connection.execute(f"create table riv_stored_moments as {archive.VERSION_1}")
    return project


@pytest.mark.parametrize("purge", ["all rows", "some units", "old events"])
def test_version_1_opens_whole_with_its_source_rows_gone(version_1, purge):
    version_1.run(archive.SETTINGS, MOMENTS, "--full-refresh", **PURGES[purge])
    assert_archive(version_1)
    predicted = version_1.table(
        "int_riv__moments where purpose = 'predict' and experiment_id = 'e0'"
    )
    assert set(predicted["n"]) == {30}
    assert version_1.table("riv_stored_moments_v1").equals(version_1.query(archive.VERSION_1))


def test_version_1_waits_for_the_settings_that_it_was_made_with(version_1):
    version_1.run(archive.SETTINGS | analyses(), MOMENTS, **PURGES["some units"])
    assert left_out(version_1, "main") == {"e0", "e1"}
    version_1.run(archive.SETTINGS, MOMENTS, **PURGES["some units"])
    assert_archive(version_1)
