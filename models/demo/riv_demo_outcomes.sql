{{ config(enabled=regularized_iv.riv_is_demo(), materialized="table") }}

with
    -- `habit` lasts, so the covariate measures it. `busyness` is the hidden
    -- confounder: in a busy quarter a user gets more spam and also comes back more.
    -- Busy users also reach a test first.
    units as (
        select
            *,
            {% for stream in [
                "habit",
                "before",
                "spam",
                "blocked",
                "days",
                "ads",
            ] %}
                {{ regularized_iv.riv_demo_normal("unit_id", stream) }} as {{ stream }}_draw,
            {% endfor %}
            {{ regularized_iv.riv_demo_normal("unit_id", "busyness") }}
            + 0.5
            - elapsed as busyness_draw
        from {{ ref("riv_demo_units") }}
        inner join {{ ref("riv_demo_arms") }} using (experiment_id, arm_id)
    ),

    drivers as (
        select
            *,
            greatest(
                0,
                round(
                    20 + season + spam_seen_effect + habit_draw + 4 * busyness_draw + 3 * spam_draw
                )
            ) as spam_seen,
            greatest(
                0, round(5 + good_mail_blocked_effect + 0.4 * busyness_draw + 1.4 * blocked_draw)
            ) as good_mail_blocked
        from units
    ),

    -- The slopes from here on are the truth, which seeds/riv_demo_truth.csv lists.
    retention as (
        select
            *,
            round(
                60
                - 0.4 * spam_seen
                - 1.5 * good_mail_blocked
                + 2 * season
                + 7 * habit_draw
                + 5 * busyness_draw
                + 2 * days_draw
            ) as active_days
        from drivers
    ),

    revenue as (
        select
            *, round(2 + 0.2 * active_days + 0.8 * busyness_draw + 0.8 * ads_draw, 2) as ad_revenue
        from retention
    )

select
    unit_id,
    if(
        {{ regularized_iv.riv_demo_uniform("unit_id", "platform") }} < 0.7, 'phone', 'web'
    ) as platform,
    round(45 + 7 * habit_draw + 2 * before_draw)::integer as active_days_before,
    spam_seen::integer as spam_seen,
    good_mail_blocked::integer as good_mail_blocked,
    {% for name, (spam, blocked) in regularized_iv.riv_demo_bystanders().items() %}
        round(
            25
            + {{ spam }} * (spam_seen - 20)
            + {{ blocked }} * (good_mail_blocked - 5)
            + if(bystander = {{ loop.index }}, bystander_effect, 0)
            + habit_draw
            + busyness_draw
            + 8 * ({{ regularized_iv.riv_demo_uniform("unit_id", name) }} - 0.5)
        )::integer as {{ name }},
    {% endfor %}
    if(is_recent, null, active_days)::integer as active_days,
    if(is_recent, null, ad_revenue) as ad_revenue
from revenue
