-- The same rows with caps applied. A percentile is taken over an experiment's non-zero values, so
-- that a rare metric is not capped to zero. A cap hides no NaN or infinity from the checks.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% set by_percentile = settings.measured | selectattr("quantile") | list %}
with
    units as (select * from {{ ref("int_riv__unit_metrics") }})

    {% for metric in by_percentile %}
        ,
        -- Engines can sort on disk, but hold all of percentile_cont's values in memory.
        ranked_{{ metric.id }} as (
            select
                experiment_number,
                {{ metric.id }} as amount,
                row_number() over (partition by experiment_number order by {{ metric.id }})
                - 1
                - {{ riv_as_double(metric.quantile) }}
                * (count(*) over (partition by experiment_number) - 1) as distance
            from units
            where arm_number > 0 and {{ metric.id }} <> 0
        ),

        -- Between the two values nearest to the percentile, in proportion.
        cap_{{ metric.id }} as (
            select experiment_number, sum(amount * (1 - abs(distance))) as amount
            from ranked_{{ metric.id }}
            where abs(distance) < 1
            group by experiment_number
        )
    {% endfor %}

select
    units.experiment_number,
    units.arm_number,
    units.period_start,
    {% for attribute in riv_unit_attributes(settings) %} units.{{ attribute.id }}, {% endfor %}
    {{ "units.bucket," if settings.has_buckets }}
    {% for metric in settings.measured %}
        {% set cap = "cap_" ~ metric.id ~ ".amount" if metric.quantile else metric.get("cap") %}
        {% if cap is none %} {{ metric.id }},
        {% else %}
            case
                when
                    {{ metric.id }} > {{ cap }} and not {{ riv_not_finite(metric.id) }}
                    {% if metric.quantile %} and {{ metric.id }} <> 0
                    {% endif %}
                then {{ cap }}
                else {{ metric.id }}
            end as {{ metric.id }},
        {% endif %}
        {% if metric.is_cap_checked %}
            {{ riv_cap_vote(metric) }} as vote_{{ metric.id }},
        {% endif %}
    {% endfor %}
    units.has_row
from units
{% for metric in by_percentile %}
    left join cap_{{ metric.id }} on units.experiment_number = cap_{{ metric.id }}.experiment_number
{% endfor %}
