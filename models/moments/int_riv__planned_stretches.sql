-- For an experiment whose split changed, the units that arrived while it was near its plan, or near
-- even if it has none. Only those can be tested for a sample-ratio mismatch.
{{ config(materialized="ephemeral") }}
with
    periods as (select * from {{ ref("riv_periods") }} where started_at is not null),

    planned as (select * from {{ ref("stg_riv__planned_arms") }} where planned_share > 0),

    arms as (
        select
            found.*,
            planned.planned_share,
            coalesce(
                planned.planned_share
                / avg(planned.planned_share) over (partition by found.experiment_id),
                1
            ) as relative_size
        from (select distinct experiment_id, arm_id from periods) as found
        left join
            planned on found.experiment_id = planned.experiment_id and found.arm_id = planned.arm_id
    ),

    -- Each period is judged with its neighbours, since alone it may be small.
    cells as (
        select
            arms.*,
            times.started_at,
            coalesce(periods.n_units, 0) as n_units,
            sum(coalesce(periods.n_units, 0)) over (
                partition by arms.experiment_id, arms.arm_id
                order by times.started_at
                rows between 1 preceding and 1 following
            )
            / arms.relative_size as size
        from arms
        inner join
            (select distinct experiment_id, started_at from periods) as times
            on arms.experiment_id = times.experiment_id
        left join
            periods
            on arms.experiment_id = periods.experiment_id
            and arms.arm_id = periods.arm_id
            and times.started_at = periods.started_at
    ),

    -- In standard errors beyond two to one, the most that lost exposures are taken to explain.
    judged as (
        select
            experiment_id,
            started_at,
            sum(n_units) as n_units,
            max(planned_share) as planned_share,
            (max(size) - 2 * min(size)) / sqrt(2 * sum(size)) as distance
        from cells
        group by experiment_id, started_at
    ),

    chosen as (
        select
            experiment_id,
            started_at,
            case
                -- A quick ramp can be over within the first period.
                when started_at = min(started_at) over whole
                then 0
                when max(distance) over whole < 2.5
                then 1
                -- With no plan, one that was often far from even was never meant to be even.
                when
                    count(planned_share) over whole = 0
                    and 3 * sum(case when distance > 1 then n_units end) over whole
                    > sum(n_units) over whole
                then 0
                -- A period close to one that is far may hold part of a step.
                when
                    max(distance) over (
                        partition by experiment_id
                        order by started_at
                        rows between 2 preceding and 2 following
                    )
                    > 1
                then 0
                else 1
            end as is_tested
        from judged
        window whole as (partition by experiment_id)
    )

select cells.experiment_id, cells.arm_id, sum(cells.n_units * chosen.is_tested) as n_units
from cells
inner join
    chosen on cells.experiment_id = chosen.experiment_id and cells.started_at = chosen.started_at
group by cells.experiment_id, cells.arm_id
