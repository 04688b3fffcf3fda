-- A metric's median, where it is so far from zero that sums of squares would lose the spread.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% set ids = settings.measured | selectattr("column") | map(attribute="id") | list %}
{% if ids %}
    with
        some_rows as (
            select *
            from ({{ riv_outcome_rows(settings) }}) as outcomes
            where coalesce({{ ids | join(", ") }}, null) is not null
            limit 10000
        )

    select
        {% for id in ids %}
            {% set quantile = "percentile_cont(%s) within group (order by " ~ id ~ ")" %}
            case
                when
                    abs({{ quantile % 0.5 }}) > 16 * ({{ quantile % 0.75 }} - {{ quantile % 0.25 }})
                    and not {{ riv_not_finite(quantile % 0.5) }}
                then {{ quantile % 0.5 }}
            end as center_{{ id }}{{ "," if not loop.last }}
        {% endfor %}
    from some_rows
{% else %} select 1 as unused
{% endif %}
