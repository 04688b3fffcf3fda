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
            experiment > 390 as is_recent,
            experiment % 5 = 0 as is_ramped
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
            -- For its first four days, a ramp gives the control most of each variant's users.
            n_units
            * 4
            / 14
            * case
                when not is_ramped then 1 when arm = 0 then 0.2 + 0.8 * n_arms else 0.2
            end as early_size,
            round(early_size + n_units * 10 / 14)::bigint as size,
            {{ regularized_iv.riv_demo_normal("arm_key", "strictness") }} as strictness,
            {{ regularized_iv.riv_demo_normal("arm_key", "accuracy") }} as accuracy
        from arms
    )

select
    experiment_id,
    [
        ['control', 'off', 'baseline'][1 + floor(experiment / 4)::integer % 3],
        'variant_a',
        'variant_b'
    ][1 + arm] as arm_id,
    size as n_units,
    (sum(size) over (order by arm_key) - size)::bigint as first_unit_id,
    timestamp '2024-01-01' + to_days(2 * experiment::integer) as started_at,
    early_size / size as early_share,
    experiment % 11 = 0 as is_shipped,
    season,
    is_recent,
    -- A stricter filter trades spam for blocked mail; a more accurate one cuts both.
    strength * (-0.8 * strictness - 0.5 * accuracy) as spam_seen_effect,
    strength * (0.2 * strictness - 0.25 * accuracy) as good_mail_blocked_effect,
    -- Every variant also changes one of the metrics that act on nothing.
    if(
        arm > 0,
        ceil(
            {{ regularized_iv.riv_demo_bystanders() | length }}
            * {{ regularized_iv.riv_demo_uniform("arm_key", "bystander") }}
        ),
        0
    ) as bystander,
    {{ regularized_iv.riv_demo_normal("arm_key", "push") }} as bystander_effect
from draws
