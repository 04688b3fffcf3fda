-- riv_effect_estimates as arm summaries: an effect is an arm's mean beside a baseline at zero, with
-- no n. Variances are those of the means.
{{ config(enabled=not riv_has_units(), materialized="ephemeral") }}
{% set inputs, arms = riv_settings().inputs, ref("stg_riv__planned_arms") %}
{% for input in [inputs.effect_estimates] if input %}
    {% set numbers = ["effect", "std_error", "control_std_error"] %}
    with
        given as ({{ riv_summary_rows(input, ["experiment_id", "arm_id", "metric"], numbers) }}),

        latest as ({{ riv_latest("given", ["experiment_id", "metric"], numbers) }}),

        -- An export may list the baseline against itself, under any name, with no effects.
        candidates as (
            select experiment_id, arm_id, 1 as preference
            from {{ arms }}
            where is_control
            union all
            select experiment_id, arm_id, 2
            from latest
            where lower(arm_id) = 'control'
            union all
            select experiment_id, arm_id, 3
            from
                (
                    select
                        experiment_id,
                        arm_id,
                        max(abs(effect)) as largest,
                        max(max(abs(effect))) over (partition by experiment_id) as largest_of_all
                    from latest
                    group by experiment_id, arm_id
                ) as sizes
            where largest = 0 and largest_of_all > 0
        ),

        baselines as (
            select
                experiment_id,
                arm_id,
                row_number() over (partition by experiment_id order by preference, arm_id) as place
            from candidates
        ),

        labelled as (
            select
                latest.*,
                coalesce(baselines.arm_id, 'control') as baseline_id,
                coalesce(latest.arm_id = baselines.arm_id, false) as is_baseline
            from latest
            left join
                baselines on latest.experiment_id = baselines.experiment_id and baselines.place = 1
        ),

        zeros as (
            select
                experiment_id,
                metric,
                min(baseline_id) as arm_id,
                coalesce(
                    min(
                        case
                            when not is_baseline then control_std_error * abs(control_std_error)
                        end
                    ),
                    0
                ) as variance,
                count(case when is_baseline and effect <> 0 then 1 end) > 0 as is_conflict
            from labelled
            group by experiment_id, metric
        )

    select
        experiment_id,
        metric,
        arm_id,
        {{ riv_as_double("null") }} as n,
        {{ riv_as_double(0) }} as mean,
        variance,
        is_conflict,
        true as is_baseline
    from zeros
    union all
    select
        labelled.experiment_id,
        labelled.metric,
        labelled.arm_id,
        null,
        labelled.effect,
        labelled.std_error * abs(labelled.std_error) - zeros.variance,
        labelled.is_conflict,
        false
    from labelled
    left join
        zeros on labelled.experiment_id = zeros.experiment_id and labelled.metric = zeros.metric
    where not labelled.is_baseline
{% else %} select 1 as unused
{% endfor %}
