-- For each experiment, numbers that change with the raw metrics of its sampled units. By them a run
-- notices, without reducing a final experiment, that a metric is now computed another way. Units
-- with the lowest ids have their own, since new arrivals seldom replace them.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% set events, windows = ref("stg_riv__events"), settings.measured | selectattr("window") | list %}
with
    sampled_units as (select * from {{ ref("stg_riv__sampled_units") }}),

    sampled_rows as (
        select experiment_id, is_first, {{ riv_as_double(0) }} as checksum
        from sampled_units
        {% if settings.has_columns and settings.has_finals %}
            union all
            select
                sampled_units.experiment_id,
                sampled_units.is_first,
                {{ riv_checksum(settings.measured | selectattr("column")) }}
            from sampled_units
            inner join
                ({{ riv_outcome_rows(settings) }}) as outcomes
                on sampled_units.unit_id = outcomes.unit_id
                {% if settings.is_by_experiment %}
                    and sampled_units.experiment_id = outcomes.experiment_id
                {% endif %}
        {% endif %}
        {% if windows and settings.has_finals %}
            union all
            select sampled_units.experiment_id, sampled_units.is_first, {{ riv_checksum(windows) }}
            from sampled_units
            inner join
                (select * from {{ events }}) as events
                on sampled_units.unit_id = events.unit_id
                and events.occurred_at
                >= sampled_units.first_at + {{ windows | map(attribute="first_gap") | min }}
                and events.occurred_at
                <= sampled_units.last_at + {{ windows | map(attribute="last_gap") | max }}
        {% endif %}
    )

select
    experiment_id,
    sum(case when is_first then checksum end) as first_checksum,
    sum(case when not is_first then checksum end) as last_checksum
from sampled_rows
group by experiment_id
