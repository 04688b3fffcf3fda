-- How this run's moments differ from the stored ones, for each experiment and definition with both.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% set keys = "experiment_id, definition, kind, segment, arm_id, reason, period_start, metric_a, metric_b" %}
with
    records as (
        select *
        from {{ ref("stg_riv__stored") }}
        where
            version is not null
            and definition in ({{ riv_definition_names(settings) }})
            and experiment_id
            in (select experiment_id from {{ ref("int_riv__experiments") }} where is_stale)
    ),

    both_sides as (
        select false as is_new, {{ riv_store_columns("key", "body", of="stored") | join(", ") }}
        from ({{ riv_stored_rows() }}) as stored
        inner join
            records
            on stored.experiment_id = records.experiment_id
            and stored.definition = records.definition
            and stored.run_number = records.version
        where stored.kind <> 'record'
        union all
        select true, {{ riv_store_columns("key", "body", of="fresh") | join(", ") }}
        from (select * from {{ ref("int_riv__fresh_moments") }}) as fresh
        inner join
            records
            on fresh.experiment_id = records.experiment_id
            and fresh.definition = records.definition
    ),

    paired as (
        select
            {{ keys }},
            kind = 'fit' and metric_a = metric_b as is_variance,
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
            count(
                case
                    when
                        coalesce(old_n, 0) <> coalesce(new_n, 0)
                        or abs(old_covariance - new_covariance) > 1e-6 * abs(old_covariance)
                    then 1
                end
            ) as n_different,
            -- A mean that moved by more than rounding, or a few lost or late units, explain.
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
            -- Each of these rightly changes which units the moments cover.
            count(
                case
                    when
                        reason in ('changing_split', 'outside_dates', 'immature')
                        and coalesce(old_n, 0) <> coalesce(new_n, 0)
                    then 1
                end
            ) as n_regrouped,
            count(
                case when is_variance and not (new_mean between 0 and old_mean) then 1 end
            ) as n_not_lower,
            {% for side in ["old", "new"] %}
                sum(case when kind = 'period' then {{ side }}_n end) as {{ side }}_units,
                sum(case when kind = 'period' then {{ side }}_n_with_row end) as {{ side }}_rows,
                -- Units in arms that have the metric, and are not all zero.
                coalesce(
                    sum(
                        case
                            when is_variance and ({{ side }}_mean <> 0 or {{ side }}_covariance > 0)
                            then {{ side }}_n
                        end
                    ),
                    0
                ) as {{ side }}_measured,
                -- At least this many units are not zero. It falls when events are deleted, and
                -- stays when they are rescaled.
                coalesce(
                    sum(
                        case
                            when is_variance and {{ side }}_mean <> 0
                            then
                                {{ side }}_n
                                * power({{ side }}_mean, 2)
                                / (power({{ side }}_mean, 2) + {{ side }}_covariance)
                        end
                    ),
                    0
                ) as {{ side }}_nonzero{{ "," if not loop.last }}
            {% endfor %}
        from paired
        group by experiment_id, definition, metric_a
    )

select
    experiment_id,
    definition,
    sum(n_different + n_moved) > 0 as is_different,
    sum(n_moved) > 0 as has_moved,
    -- Its units are there, but they have fewer values, or many more.
    sum(n_regrouped) = 0
    and count(
        case
            when
                new_measured < 0.99 * old_measured
                or (n_not_lower = 0 and new_nonzero < 0.99 * old_nonzero)
            then 1
        end
    )
    > 0 as has_shrunk,
    count(
        case
            when
                new_measured > 2 * old_measured
                or new_nonzero > 2 * old_nonzero
                and new_nonzero > 10
            then 1
        end
    )
    > 0 as has_grown,
    case
        when
            sum(n_regrouped) = 0
            and count(case when old_measured > 0 and new_measured = 0 then 1 end) > 0
        then 1
        else
            greatest(
                0,
                coalesce(max(1 - {{ riv_as_double("new_units") }} / old_units), 0),
                coalesce(max(1 - {{ riv_as_double("new_rows") }} / nullif(old_rows, 0)), 0)
            )
    end as share_lost
from by_metric
group by experiment_id, definition
