"""riv_proxy_score in a user's own model."""

import pytest

from project import DbtError
from proxy_macro import check_scores


def test_each_test_is_scored_by_the_weights_of_its_size(project):
    check_scores(project, lambda sql: project.query(f"{sql}; select 1"))

    project.write("models/scores.sql", "{{ regularized_iv.riv_proxy_score('tests', 'retension') }}")
    with pytest.raises(DbtError, match="is 'retension'; it must be one of: retention"):
        project.dbt("run", "-s", "scores", variables={"riv_analyses": [{"name": "retention"}]})
