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
    {% if settings.has_buckets %}
        -- Each experiment deals its units into buckets anew. Where it has periods, each fills only
        -- two, which keeps the groups few.
        {% set draw = riv_hash(
            "concat('riv ', named.experiment_id, ' ', "
            ~ riv_as_text("exposures.unit_id")
            ~ ")"
        ) %}
        {{ draw }}
        % case when changing_splits.experiment_number is null then {{ riv_n_buckets() }} else 2 end
        + coalesce(
            2
            * {{ riv_divide("exposures.assigned_at", "changing_splits.period_length") }}
            % {{ riv_n_buckets() }},
            0
        ) as bucket,
    {% endif %}
    {% for attribute in riv_unit_attributes(settings) %}
        {{ "outcomes" if attribute.input == "outcomes" else "exposures" }}.{{ attribute.id }},
    {% endfor %}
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
{% if settings.has_buckets %}
    left join
        (select * from {{ experiments }}) as named
        on exposures.experiment_number = named.experiment_number
{% endif %}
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
