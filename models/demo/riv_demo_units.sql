{{ config(enabled=regularized_iv.riv_is_demo(), materialized="table") }}

with
    units as (
        select *, unnest(range(first_unit_id, first_unit_id + n_units)) as unit_id
        from {{ ref("riv_demo_arms") }}
    ),

    draws as (
        select *, {{ regularized_iv.riv_demo_uniform("unit_id", "arrival") }} as arrival from units
    )

select
    experiment_id,
    arm_id,
    unit_id,
    -- How much of the test had run. The arm's early users arrive in its first four days of 14.
    case
        when arrival < early_share
        then arrival / early_share * 4
        else 4 + (arrival - early_share) / (1 - early_share) * 10
    end
    / 14 as elapsed
from draws
