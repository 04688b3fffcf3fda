{{ config(post_hook="{{ riv_check_counts() }}") }}
{% set settings = riv_settings() %}
{% set staged = ref("stg_riv__arms") if riv_has_units() else ref("stg_riv__summaries") %}
{% set stored = ref("riv_stored_moments") if riv_has_units() else none %}
{% if settings %}
    with
        counts as (
            {{
                (
                    riv_unit_counts(settings, stored, staged)
                    if stored
                    else riv_summary_counts(settings, staged)
                )
            }}
        ),

        planned as ({{ riv_arm_rows(settings.inputs.arms) }}),

        marked as (select distinct experiment_id from planned where is_control),

        -- Experiments for which riv_arms describes an arm that the data lacks.
        absent as (
            select distinct planned.experiment_id
            from planned
            left join
                counts
                on planned.experiment_id = counts.experiment_id
                and planned.arm_id = counts.arm_id
            where
                counts.arm_id is null
                and (
                    planned.is_control
                    or planned.planned_share > 0
                    or planned.control_group_id is not null
                )
        ),

        periods as (
            select
                experiment_id,
                {{ "min(first_assigned_at)" if stored else "0" }} as first_assigned_at,
                {{ "max(last_assigned_at)" if stored else "0" }} as last_assigned_at
            from (select * from {{ staged }}) as staged
            group by experiment_id
        ),

        mismatched as (
            {% if settings.inputs.arms %}{{ riv_mismatched_experiments() }}
            {% else %}select analysis, experiment_id from counts where 1 = 0
            {% endif %}
        ),

        filtered as (
            select analysis, experiment_id
            from counts
            where
                1 = 0
                {% set ids = (
                    "select distinct raw_experiment_id from "
                    ~ staged
                    ~ " where experiment_id is not null"
                ) %}
            {% for analysis in settings.analyses if analysis.where %}
                union
                select {{ riv_literal(analysis.name) }}, experiment_id
                from {{ staged }}
                where
                    experiment_id not in (
                        {{ riv_matching_experiments(analysis, settings.inputs.experiments, ids) }}
                    )
            {% endfor %}
        )

    select
        counts.analysis,
        counts.experiment_id,
        counts.arm_id,
        coalesce(
            case
                when marked.experiment_id is null
                then lower(counts.arm_id) = 'control'
                else planned.is_control
            end,
            false
        ) as is_control,
        planned.control_group_id,
        coalesce(
            planned.is_control
            or planned.planned_share is not null
            or planned.control_group_id is not null,
            false
        ) as is_listed,
        absent.experiment_id is not null as has_absent_arm,
        filtered.experiment_id is null and mismatched.experiment_id is null as is_kept,
        case
            when filtered.experiment_id is not null
            then 'filtered'
            when mismatched.experiment_id is not null
            then 'sample_ratio_mismatch'
            else counts.reason
        end as reason,
        cast(counts.n_units as bigint) as n_units,
        cast(counts.n_without_row as bigint) as n_without_row,
        counts.has_shared_units,
        periods.first_assigned_at,
        periods.last_assigned_at
    from counts
    left join periods on counts.experiment_id = periods.experiment_id
    left join absent on counts.experiment_id = absent.experiment_id
    left join
        planned on counts.experiment_id = planned.experiment_id and counts.arm_id = planned.arm_id
    left join marked on counts.experiment_id = marked.experiment_id
    left join
        filtered
        on counts.analysis = filtered.analysis
        and counts.experiment_id = filtered.experiment_id
    left join
        mismatched
        on counts.analysis = mismatched.analysis
        and counts.experiment_id = mismatched.experiment_id
{% endif %}
