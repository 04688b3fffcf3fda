"""The demo, built in a copy of the project. Its data tests, in tests/demo, hold the truth."""

import shutil

import pandas as pd
import pytest
import yaml

from project import ROOT, Project
from regularized_iv import fit
from regularized_iv.cli import main


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    clone = Project(tmp_path_factory.mktemp("clone"), install=False)
    skipped = shutil.ignore_patterns("regularized_iv", "python")
    for name in ("macros", "models", "python_models", "seeds", "tests"):
        shutil.copytree(ROOT / name, clone.folder / name, ignore=skipped)
    shutil.copy(ROOT / "dbt_project.yml", clone.folder)
    profile = {"target": "test", "outputs": {"test": clone.output()}}
    clone.write("profiles.yml", yaml.safe_dump({"regularized_iv": profile}))
    clone.dbt("run")
    return clone


def test_run_needs_no_seed_and_the_data_tests_pass(demo):
    checks = demo.dbt("build", "--select", "riv_demo_truth", "path:tests/demo")
    passed = {check.node.name for check in checks if check.status == "pass"}
    assert passed >= {path.stem for path in (ROOT / "tests" / "demo").glob("*.sql")}


def test_the_readme_shows_what_the_demo_prints(demo):
    demo.dbt("seed")
    demo.dbt("run-operation", "riv_demo_summary")
    printed = "\n".join(event.info.msg for event in demo.events if event.info.name == "PrintEvent")
    assert f"```\n{printed}\n```" in (ROOT / "README.md").read_text()


def test_the_covariate_narrows_the_intervals(demo):
    moments = demo.table("riv_arm_stats"), demo.table("riv_arm_covariances")
    adjusted = demo.query("from riv_coefficients where analysis = 'retention'").set_index("driver")
    plain = fit(
        *moments,
        analysis="retention",
        outcome="active_days",
        drivers=list(adjusted.index),
        estimators=["adaptive"],
    ).coefficients.set_index("driver")
    assert (adjusted.eval("ci_upper - ci_lower") < 0.85 * plain.eval("ci_upper - ci_lower")).all()


def test_the_rows_do_not_depend_on_the_thread_count(demo):
    query = next((demo.folder / "target" / "compiled").rglob("riv_demo_outcomes.sql")).read_text()
    with demo.connect() as connection:
        one, four = (
            connection.execute(f"set threads = {n}; from ({query}) order by unit_id").df()
            for n in (1, 4)
        )
    pd.testing.assert_frame_equal(one, four, check_exact=True)


def test_the_report_finds_the_database_and_leaves_it_unchanged(demo, monkeypatch):
    monkeypatch.chdir(demo.folder)
    before = demo.database.read_bytes()
    assert main(["report"]) == 0
    page = (demo.folder / "report.html").read_text(encoding="utf-8")
    assert "active_days falls by about 0.1" in page
    assert "suggests the opposite" in page
    assert "Effects along a chain" in page
    assert demo.database.read_bytes() == before
