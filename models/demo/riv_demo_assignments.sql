{{ config(enabled=regularized_iv.riv_is_demo(), materialized="table") }}

with
    units as (
        select *
        from {{ ref("riv_demo_units") }}
        inner join {{ ref("riv_demo_arms") }} using (experiment_id, arm_id)
    )

select
    experiment_id,
    arm_id,
    unit_id,
    started_at + to_seconds((elapsed * 14 * 86400)::bigint) as assigned_at
from units
union all
-- The winner shipped and its flag stayed, so users with a habit came back and were logged in it.
select experiment_id, 'variant_a', unit_id, started_at + interval 120 days
from units
where is_shipped and {{ regularized_iv.riv_demo_normal("unit_id", "habit") }} > 0.5
