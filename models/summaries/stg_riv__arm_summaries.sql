-- riv_summaries from its latest snapshot, with every spread as a variance between units.
{{ config(enabled=not riv_has_units(), materialized="ephemeral") }}
{% for input in [riv_settings().inputs.summaries] if input %}
    {% set variances = {
        "variance": "variance",
        "std_dev": "std_dev * abs(std_dev)",
        "std_error": "n * std_error * abs(std_error)",
    } %}
    {% set spreads, mapped = variances | select("in", input.columns) | list, [] %}
    {% for name in spreads if input.columns[name].is_mapped %}
        {% do mapped.append(name) %}
    {% endfor %}
    with
        given as (
            {{
                riv_summary_rows(
                    input, ["experiment_id", "arm_id", "metric"], ["n", "mean"] + spreads
                )
            }}
        ),

        with_variance as (
            select
                experiment_id,
                arm_id,
                metric,
                as_of,
                n,
                case when n <> 0 then mean end as mean,
                -- A negative spread stays negative, for the check to find.
                coalesce(
                    {% for name in mapped or spreads %}{{ variances[name] }}, {% endfor %} null
                ) as variance
            from given
        )

    select *, false as is_baseline
    from
        (
            {{
                riv_latest(
                    "with_variance", ["experiment_id", "metric"], ["n", "mean", "variance"]
                )
            }}
        ) as latest
{% else %} select 1 as unused
{% endfor %}
