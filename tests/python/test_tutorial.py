"""docs/tutorial.md, followed step by step on a simulated shop."""

import re

import numpy as np
import pandas as pd
import yaml

from project import EVERYTHING, ROOT

TRUTH = {"load_ms": -0.002, "no_results_rate": -3.0}
RECENT = {"lazy_images": (-150, 0), "new_filters": (10, -0.01)}


def shop(tests=200, users=2000):
    """Keen users have slower pages and more failed searches, and order more all the same."""
    random = np.random.default_rng(0)
    names = np.array([*(f"test_{i}" for i in range(tests)), *RECENT])
    pushes = np.vstack([random.normal(size=(tests, 2)) * [60, 0.012], *RECENT.values()])
    test, user = np.divmod(np.arange(len(names) * users), users)
    is_treated = user % 2
    keen, *noise = random.normal(size=(4, len(test)))
    load = 1200 + is_treated * pushes[test, 0] + 150 * (keen + noise[0])
    rate = 0.2 + is_treated * pushes[test, 1] + 0.03 * (keen + noise[1])
    orders = 7 + TRUTH["load_ms"] * load + TRUTH["no_results_rate"] * rate + keen + 0.5 * noise[2]
    keys = pd.DataFrame({"test_name": names[test], "user_id": np.arange(len(test))})
    exposures = keys.assign(
        variant=np.where(is_treated, "challenger", "champion"),
        assigned_at=pd.Timestamp("2025-01-01") + pd.to_timedelta(2 * test + user / 200, "D"),
    )
    orders = np.where(test < tests, orders + 0.06 * is_treated, np.nan)
    metrics = keys.assign(load_ms=load, no_results_rate=rate, orders_90d=orders)
    return {"exposures": exposures, "user_metrics": metrics}


def as_markdown(table):
    def cell(value):
        return f"{float(f'{value:.2g}'):g}" if isinstance(value, float) else str(value)

    header, *rows = (
        f"| {' | '.join(map(cell, row))} |\n" for row in [table.columns, *table.values]
    )
    return "".join([header, "|---" * table.shape[1], "|\n", *rows])


def test_every_step_gives_what_the_page_shows(project):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    page = re.sub(r"{{ ref\('shop', '(\w+)'\) }}", r"inputs.\1", page)
    project.load(**shop())
    variables = {}
    for language, code, shown in re.findall(r"```(\w+)\n(.*?)```\n\n((?:\|[^\n]*\n)*)", page, re.S):
        if language == "sql":
            assert as_markdown(project.query(code)) == shown
            continue
        variables |= yaml.safe_load(code)["vars"]
        if "riv_diagnostics_fail_on" in variables:
            project.run(variables, "riv_required_diagnostics_pass", command="test")
        else:
            project.run(variables, EVERYTHING)

    for row in project.table("riv_coefficients").itertuples():
        assert row.ci_lower < TRUTH[row.driver] < row.ci_upper
