-- A first, light pass over the log: one row for each arm. Later steps group by its two small
-- integers, which is far quicker than by the user's ids.
{{ config(enabled=riv_has_units(), post_hook="{{ riv_check_arm_limits() }}") }}
{% set settings = riv_settings() %}
with
    counted as (
        select
            raw_experiment_id,
            raw_arm_id,
            count(*) as n_all_rows,
            count(unit_id) as n_rows,
            count(*) - count(assigned_at) as n_untimed,
            min(assigned_at) as first_at,
            max(assigned_at) as last_at,
            stddev_pop({{ riv_as_double("assigned_at") }}) as time_spread,
            -- Two units that every run picks alike, as a sample.
            min(unit_id) as first_unit_id,
            max(unit_id) as last_unit_id
        from {{ ref("stg_riv__assignments") }}
        group by raw_experiment_id, raw_arm_id
    ),

    named as (
        select
            *,
            {{ riv_as_text("raw_experiment_id") }} as experiment_id,
            {{ riv_as_text("raw_arm_id") }} as arm_id,
            raw_experiment_id is not null and raw_arm_id is not null as has_ids
        from counted
    )

select
    *,
    cast(dense_rank() over (order by experiment_id) as int) as experiment_number,
    cast(row_number() over (partition by experiment_id order by arm_id) as int) as arm_number,
    n_all_rows - case when has_ids then n_rows else 0 end as n_missing_id,
    {{ riv_as_text(riv_literal(settings.key)) }} as settings_key
from named
