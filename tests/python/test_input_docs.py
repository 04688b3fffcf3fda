"""The worked example on each input form's page gives the table that the page shows."""

import re

import pytest
import yaml

from project import FIT, MOMENTS, ROOT


def cell(value):
    return value if isinstance(value, str) else f"{value:.9g}"


@pytest.mark.parametrize(
    ("page", "number"), [("units", 1), ("events", 1), ("summaries", 1), ("summaries", 2)]
)
def test_worked_example(project, page, number):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    example = text.split("## Example")[number].split("\n##")[0]
    *models, settings, query = re.findall(r"```\w+\n(.*?)```", example, re.DOTALL)
    project.load(**{re.match(r"-- models/(\w+)", sql)[1]: sql for sql in models})
    settings = re.sub(r"{{ ref\('shop', '(\w+)'\) }}", r"inputs.\1", settings)

    reads_fit = "riv_estimator_comparison" in query
    project.run(
        yaml.safe_load(settings)["vars"],
        f"{FIT} riv_estimator_comparison" if reads_fit else MOMENTS,
    )

    found = project.query(query)
    header, _, *rows = (line.split(" | ") for line in re.findall(r"^\| ?(.*?) ?\|$", example, re.M))
    assert [list(found.columns), *found.map(cell).values.tolist()] == [header, *rows]
