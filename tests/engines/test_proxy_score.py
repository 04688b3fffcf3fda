"""riv_proxy_score in a user's own model."""

from proxy_macro import check_scores


def test_each_test_is_scored_by_the_weights_of_its_size(engine):
    engine.execute("create schema if not exists results")
    check_scores(engine, engine.execute)
