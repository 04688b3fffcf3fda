{{ config(enabled=regularized_iv.riv_is_demo()) }}

with
    truth as (
        select
            any_value(true_effect) filter (driver = 'spam_seen') as spam,
            any_value(true_effect) filter (driver = 'good_mail_blocked') as blocked,
            any_value(true_effect) filter (driver = 'active_days') as days
        from {{ ref("riv_demo_truth") }}
    ),

    expected as (
        select 'stricter_filter' as subject, -1.0 * spam + 0.2 * blocked as true_effect
        from truth
        union all
        -- Users in control arms see 20 spam messages on average.
        select 'halve_spam', -10 * spam * days
        from truth
        union all
        select 'spam_seen to ad_revenue', spam * days
        from truth
        union all
        select
            experiment_id || ' ' || arm_id,
            spam * spam_seen_effect + blocked * good_mail_blocked_effect
        from {{ ref("riv_demo_arms") }}
        cross join truth
        where is_recent and arm_id like 'variant%'
    ),

    found as (
        select scenario as subject, predicted_effect, ci_upper - ci_lower as width
        from {{ ref("riv_scenario_effects") }}
        union all
        select cause || ' to ' || effect, total_effect, total_ci_upper - total_ci_lower
        from {{ ref("riv_causal_graph") }}
        union all
        select experiment_id || ' ' || arm_id, predicted_effect, ci_upper - ci_lower
        from {{ ref("riv_predictions") }}
        where analysis = 'retention'
    )

-- The whole width of a 95% interval is about four standard errors.
select *
from expected
left join found using (subject)
where (abs(predicted_effect - true_effect) < width) is not true
