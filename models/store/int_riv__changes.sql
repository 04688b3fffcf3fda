-- How this run's moments differ from the stored ones, for each experiment and definition that has
-- both.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% set keys = "experiment_id, definition, kind, arm_id, reason, period_start, metric_a, metric_b" %}
with
    records as (
        select records.*, records.recipe = experiments.recipe as is_same_recipe
        from (select * from {{ ref("stg_riv__stored") }}) as records
        inner join
            (select * from {{ ref("int_riv__experiments") }}) as experiments
            on records.experiment_id = experiments.experiment_id
        where
            experiments.is_stale
            and records.version is not null
            and records.definition in ({{ riv_definition_names(settings) }})
    ),

    both_sides as (
        select
            false as is_new,
            records.is_same_recipe,
            {{ riv_store_columns("key", "body", of="stored") | join(", ") }}
        from ({{ riv_stored_rows() }}) as stored
        inner join
            records
            on stored.experiment_id = records.experiment_id
            and stored.definition = records.definition
            and stored.run_number = records.version
        where stored.kind <> 'record'
        union all
        select
            true,
            records.is_same_recipe,
            {{ riv_store_columns("key", "body", of="fresh") | join(", ") }}
        from (select * from {{ ref("int_riv__fresh_moments") }}) as fresh
        inner join
            records
            on fresh.experiment_id = records.experiment_id
            and fresh.definition = records.definition
    ),

    paired as (
        select
            {{ keys }},
            max(cast(is_same_recipe as int)) as is_same_recipe,
            {% for name in ["n", "n_with_row", "mean", "covariance"] %}
                sum(case when not is_new then {{ name }} end) as old_{{ name }},
                sum(
                    case when is_new then {{ name }} end
                ) as new_{{ name }}{{ "," if not loop.last }}
            {% endfor %}
        from both_sides
        group by {{ keys }}
    ),

    by_metric as (
        select
            experiment_id,
            definition,
            max(is_same_recipe) as is_same_recipe,
            count(
                case
                    when
                        coalesce(old_n, 0) <> coalesce(new_n, 0)
                        or abs(old_covariance - new_covariance) > 1e-6 * abs(old_covariance)
                    then 1
                end
            ) as n_different,
            -- A mean that moved by more than rounding, and more than a few lost or late units
            -- explain.
            count(
                case
                    when
                        metric_a = metric_b
                        and abs(old_mean - new_mean)
                        > 1e-9 * abs(old_mean)
                        + sqrt(abs(coalesce(old_covariance, 0)))
                        * (1e-9 + 1e1 * abs(old_n - new_n) / old_n)
                    then 1
                end
            ) as n_moved,
            count(
                case when reason in ('changing_split', 'outside_dates') and old_n is null then 1 end
            ) as n_new_reasons,
            count(case when reason = 'immature' then 1 end) as n_immature,
            {% for side in ["old", "new"] %}
                sum(case when kind = 'period' then {{ side }}_n end) as {{ side }}_units,
                sum(case when kind = 'period' then {{ side }}_n_with_row end) as {{ side }}_rows,
                -- How many units have a value. For events it is a lower bound on the number that
                -- are
                -- not zero, which falls when events are deleted and not when they are rescaled.
                coalesce(
                    sum(
                        case
                            when
                                kind <> 'fit'
                                or metric_a <> metric_b
                                or not {{ side }}_covariance > 0
                            then 0
                            {% for metric in settings.measured if metric.window %}
                                when metric_a = {{ riv_literal(metric.name) }}
                                then
                                    {{ side }}_n
                                    * power({{ side }}_mean, 2)
                                    / (power({{ side }}_mean, 2) + {{ side }}_covariance)
                            {% endfor %}
                            else {{ side }}_n
                        end
                    ),
                    0
                ) as {{ side }}_values{{ "," if not loop.last }}
            {% endfor %}
        from paired
        group by experiment_id, definition, metric_a
    )

select
    experiment_id,
    definition,
    sum(n_different + n_moved) > 0 as is_different,
    sum(n_moved) > 0 as has_moved,
    greatest(
        0,
        coalesce(max(1 - {{ riv_as_double("new_units") }} / old_units), 0),
        coalesce(max(1 - {{ riv_as_double("new_rows") }} / nullif(old_rows, 0)), 0),
        -- New code or new dates can rightly leave fewer values. A migrated record has no recipe.
        case
            when coalesce(max(is_same_recipe) = 1, sum(n_new_reasons) = 0) and sum(n_immature) = 0
            then
                coalesce(
                    max(round(cast(1 - new_values / nullif(old_values, 0) as decimal(30, 9)), 6)), 0
                )
            else 0
        end
    ) as share_lost
from by_metric
group by experiment_id, definition
