{# Checks on the data. Each is the post-hook of a small table, so none scans an input again. #}
{% macro riv_check_summaries() %}
    {% if riv_is_building() %}
        {% set input = "riv_summaries" if var("riv_summaries", none) else "riv_effect_estimates" %}
        {% set problems = {
            "experiment_id is null or arm_id is null": "has a row with no experiment_id or arm_id",
            riv_not_finite("mean")
            ~ " or "
            ~ riv_not_finite("variance")
            ~ " or "
            ~ riv_not_finite("n"): "has NaN or infinity",
            "is_conflict": "has conflicting rows (keep one, or date snapshots with as_of; a control's effect must be 0)",
            "n < 0 or n <> floor(n)": "has an n that is not a count of units",
            "variance < 0": "has a negative variance or standard error"
            ~ (
                ", or a control_std_error above std_error,"
                if input != "riv_summaries"
                else ""
            ),
        } %}
        {% do riv_fail_on_problems(
            input,
            problems,
            "metric is not null",
            ["metric", "experiment_id", "arm_id"],
        ) %}
    {% endif %}
{% endmacro %}


{% macro riv_check_pairs() %}
    {% if riv_is_building() %}
        {% set problems = {
            riv_not_finite("amount"): "has NaN or infinity",
            "is_conflict": "has conflicting rows",
        } %}
        {% do riv_fail_on_problems(
            "riv_summary_covariances",
            problems,
            "source = 'measured'",
            ["metric_a", "metric_b", "experiment_id", "arm_id"],
        ) %}
        {% do problems.update(
            {"abs(amount) > 1": "has an impossible correlation, outside -1 to 1,"}
        ) %}
        {% do riv_fail_on_problems(
            "riv_noise_correlations",
            problems,
            "source = 'supplied'",
            ["metric_a", "metric_b"],
        ) %}
    {% endif %}
{% endmacro %}
