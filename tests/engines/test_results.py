"""Every table of every input form, against DuckDB's."""

import cases
import pytest
from compare import MOMENT_TABLES, RESULT_TABLES, assert_same, read, riv_build

from project import Project
from regularized_iv.cli import main


@pytest.fixture(
    scope="module",
    params=[
        cases.units,
        cases.gaps,
        cases.events,
        cases.ramps,
        cases.candidates,
        cases.summaries,
        cases.effects,
    ],
)
def case(request, tmp_path_factory):
    variables, inputs = request.param()
    duckdb = Project(tmp_path_factory.mktemp("duckdb"))
    assert riv_build(duckdb, variables, **inputs) == 0
    return variables, inputs, read(duckdb, MOMENT_TABLES + RESULT_TABLES)


def test_tables_equal_duckdbs(engine, case):
    variables, inputs, expected = case
    assert riv_build(engine, variables, **inputs) == 0
    found = read(engine, expected)
    assert_same(found, expected)

    answer = found["riv_coefficients"].set_index("analysis").loc[cases.TEXT]
    assert list(answer["driver"])[:2] == cases.ANALYSIS["drivers"]
    assert answer["estimate"].notna().all()

    page = engine.folder / "report.html"
    folders = [f"--project-dir={engine.folder}", f"--profiles-dir={engine.folder}"]
    assert main(["report", *folders, f"--output={page}"]) == 0
    assert "7d Revenue" in page.read_text(encoding="utf-8")
