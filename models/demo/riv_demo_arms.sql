{{ config(enabled=regularized_iv.riv_is_demo(), materialized="table") }}

with
    experiments as (
        select
            experiment,
            printf(
                '%s_%03d',
                ['classifier', 'blocklist', 'threshold', 'sender_score'][1 + experiment % 4],
                experiment
            ) as experiment_id,
            2 + (experiment % 3 = 0)::integer as n_arms,
            round(
                800 * exp(0.4 * {{ regularized_iv.riv_demo_normal("experiment", "size") }})
            )::bigint as n_units,
            {{ regularized_iv.riv_demo_normal("experiment", "season") }} as season,
            experiment > 390 as is_recent
        from range(1, 401) as series(experiment)
    ),

    arms as (
        select
            *,
            3 * experiment + arm as arm_key,
            -- One test in seven changed something that users could notice.
            case when arm = 0 then 0 when experiment % 7 = 0 then 1 else 0.1 end as strength
        from experiments
        inner join range(3) as series(arm) on arm < n_arms
    ),

    draws as (
        select
            *,
            {{ regularized_iv.riv_demo_normal("arm_key", "strictness") }} as strictness,
            {{ regularized_iv.riv_demo_normal("arm_key", "accuracy") }} as accuracy
        from arms
    )

select
    experiment_id,
    ['control', 'variant_a', 'variant_b'][1 + arm] as arm_id,
    n_units,
    (sum(n_units) over (order by arm_key) - n_units)::bigint as first_unit_id,
    season,
    is_recent,
    -- A stricter filter trades spam for blocked mail; a more accurate one cuts both.
    strength * (-0.8 * strictness - 0.5 * accuracy) as spam_seen_effect,
    strength * (0.2 * strictness - 0.25 * accuracy) as good_mail_blocked_effect
from draws
