-- One row of facts about the inputs. Later models read it with riv_profile(), to keep their sums
-- precise and to skip work that the data does not need.
{{ config(enabled=riv_has_units(), post_hook="{{ riv_check_repeated_outcomes() }}") }}
{% set settings = riv_settings() %}
{% set columns = settings.measured | selectattr("column") | list %}
{% set needed = settings.definitions.values() | sum("needs.fit", []) %}
{# render() keeps its one row under --empty. #}
{% set centers = ref("stg_riv__centers").render() %}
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

    {% if settings.has_columns %}
        {% set keys = settings.outcome_keys %}
        {% set is_one_integer = (
            keys | length == 1 and riv_unit_id_kind(settings.inputs) == "integer"
        ) %},
        repeats as ({{ riv_count_repeats(riv_outcome_rows(settings), keys, is_one_integer) }}),

        -- In how many ways units lack metrics. One analysis does not need to know.
        patterns as (
            select count(*) as n_null_patterns
            from
                (
                    select distinct
                        {% for metric in columns if metric.id in needed %}
                            {{ metric.id }} is null as {{ metric.id }},
                        {% endfor %} 1 as any_row
                    from ({{ riv_outcome_rows(settings) }}) as outcomes
                    {% if settings.analyses | map(
                            attribute="definition"
                        ) | unique | list | length == 1 %}
                        where 1 = 0
                    {% endif %}
                ) as distinct_patterns
        ),

        centers as (select * from {{ centers }})
    {% endif %}

select *
from sharing
{% if settings.has_columns %} cross join repeats cross join patterns cross join centers {% endif %}
