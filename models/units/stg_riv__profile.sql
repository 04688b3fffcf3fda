-- One row of facts about the inputs. Later models read it with riv_profile(), to keep their sums
-- precise and to skip work that the data does not need.
{{ config(enabled=riv_has_units(), post_hook="{{ riv_check_repeated_outcomes() }}") }}
{% set settings = riv_settings() %}
{% set columns = settings.measured | selectattr("column") | list %}
with
    sampled_units as (
        select count(distinct raw_experiment_id) as n_experiments
        from {{ ref("stg_riv__assignments") }}
        where unit_id in (select unit_id from {{ ref("stg_riv__sampled_units") }})
        group by unit_id
    ),

    sharing as (
        select coalesce(avg({{ riv_as_double("n_experiments") }}), 0) as experiments_per_unit
        from sampled_units
    )

    {% if columns %}
        ,
        repeats as ({{ riv_count_repeats(riv_outcome_rows(settings), settings.outcome_keys) }}),

        -- In how many ways units lack metrics. One analysis does not need to know.
        patterns as (
            select count(*) as n_null_patterns
            from
                (
                    select distinct
                        {% for metric in columns %}
                            {{ metric.id }} is null as {{ metric.id }}{{ "," if not loop.last }}
                        {% endfor %}
                    from ({{ riv_outcome_rows(settings) }}) as outcomes
                    {% if settings.definitions | length == 1 %} where 1 = 0 {% endif %}
                ) as distinct_patterns
        ),

        -- A metric's median, where it is so far from zero that sums of squares would lose the
        -- spread.
        centers as (
            select
                {% for metric in columns %}
                    {% set quantile = (
                        "percentile_cont(%s) within group (order by " ~ metric.id ~ ")"
                    ) %}
                    case
                        when
                            abs({{ quantile % 0.5 }})
                            > 16 * ({{ quantile % 0.75 }} - {{ quantile % 0.25 }})
                            and not {{ riv_not_finite(quantile % 0.5) }}
                        then {{ quantile % 0.5 }}
                    end as center_{{ metric.id }}{{ "," if not loop.last }}
                {% endfor %}
            from
                (
                    select *
                    from ({{ riv_outcome_rows(settings) }}) as outcomes
                    where
                        coalesce({{ columns | map(attribute="id") | join(", ") }}, null) is not null
                    limit 10000
                ) as some_rows
        )
    {% endif %}

select *
from sharing
{% if columns %} cross join repeats cross join patterns cross join centers {% endif %}
