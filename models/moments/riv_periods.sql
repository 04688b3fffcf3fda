-- How many units each arm got in each period, for the experiments whose split changed.
select
    experiment_id,
    arm_id,
    -- Units with no time share a period after all others.
    {{
        riv_as_timestamp(
            "case when period_start < " ~ riv_last_moment() ~ " then period_start end"
        )
    }} as started_at,
    n as n_units,
    {{ riv_as_double("n") }} / sum(n) over (partition by experiment_id, period_start) as share
{% if riv_has_units() %}
    from {{ ref("int_riv__reduced") }} where kind = 'period' and period_start >= 0
{% else %} from ({{ riv_as_stored(none, none) }}) as no_periods
-- depends_on: {{ ref("stg_riv__settings").render() }}
{% endif %}
