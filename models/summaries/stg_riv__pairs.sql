{{ config(enabled=not riv_has_units(), post_hook="{{ riv_check_pairs() }}") }}
{% set settings = riv_settings() %}
{% if settings %}
    select
        {% for name in ["experiment_id", "metric_a", "metric_b", "arm_id"] %}
            {{ riv_as_text("null") }} as {{ name }},
        {% endfor %}
        {{ riv_as_double("null") }} as amount,
        false as is_conflict,
        {{ riv_as_text("null") }} as source
    where 1 = 0
    {% for source, input, ids, number in [
        ("measured", settings.inputs.summary_covariances, ["experiment_id", "arm_id"], "covariance"),
        ("supplied", settings.inputs.noise_correlations, [], "correlation"),
    ] if input %}
            {% set rows = "(" ~ riv_ordered_pairs(settings, input, ids, number) ~ ") as pairs" %}
        union all
        select *, '{{ source }}'
        from
            (
                {{ riv_latest(rows, ["experiment_id", "metric_a", "metric_b"], ["amount"]) }}
            ) as latest
    {% endfor %}
{% endif %}
