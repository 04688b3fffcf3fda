-- Each exposure with all its metrics: those from events, and those from its row of riv_outcomes.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% set outcomes, experiments = ref("stg_riv__outcomes"), ref("int_riv__experiments") %}
with
    exposures as (select * from {{ ref("int_riv__event_metrics") }}),

    changing_splits as (select * from {{ ref("int_riv__changing_splits") }})

select
    exposures.experiment_number,
    exposures.arm_number,
    -- A steady experiment is one period.
    case
        when changing_splits.experiment_number is not null and exposures.arm_number > 0
        then exposures.assigned_at - exposures.assigned_at % changing_splits.period_length
        else -1
    end as period_start,
    {% for metric in settings.measured %}
        {% if metric.window %} exposures.{{ metric.id }},
        {% elif settings.missing_units == "zero" %}
            case
                when outcomes.unit_id is null then 0 else outcomes.{{ metric.id }}
            end as {{ metric.id }},
        {% else %} outcomes.{{ metric.id }},
        {% endif %}
    {% endfor %}
    {{ "outcomes.unit_id is not null" if settings.has_columns else "false" }} as has_row
from exposures
left join changing_splits on exposures.experiment_number = changing_splits.experiment_number
{% if settings.has_columns and settings.is_by_experiment %}
    left join
        (
            select outcomes.*, experiments.experiment_number
            from (select * from {{ outcomes }}) as outcomes
            inner join
                (select * from {{ experiments }} where is_stale) as experiments
                on outcomes.experiment_id = experiments.experiment_id
        ) as outcomes
        on exposures.unit_id = outcomes.unit_id
        and exposures.experiment_number = outcomes.experiment_number
{% elif settings.has_columns %}
    left join (select * from {{ outcomes }}) as outcomes on exposures.unit_id = outcomes.unit_id
{% endif %}
