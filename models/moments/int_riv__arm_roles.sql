-- For each analysis, the arms that pass its `where` and those that riv_arms adds to their
-- experiments, with what the fit needs to choose the control and to test the split.
{{ config(post_hook="{{ riv_check_arm_roles() }}") }}
with
    counts as (
        select *
        from {{ ref("int_riv__counts") }}
        where coalesce(reason, '') not in ('filtered', 'missing_id', 'source_rows_deleted')
    ),

    planned as (
        select *
        from {{ ref("stg_riv__planned_arms") }}
        where
            arm_id is not null
            and (is_control or planned_share is not null or control_group_id is not null)
    ),

    matches as (
        select count(*) as n_matches
        from planned
        inner join
            (select * from {{ ref("int_riv__counts") }}) as counts
            on planned.experiment_id = counts.experiment_id
            and planned.arm_id = counts.arm_id
    ),

    experiments as (
        select
            analysis,
            experiment_id,
            sum(case when reason = 'multiple_arms' then n_units else 0 end) as n_in_two_arms
        from counts
        group by analysis, experiment_id
    ),

    arms as (
        select
            analysis,
            experiment_id,
            arm_id,
            sum(n_units) as n_units,
            max(is_baseline) = 1 as is_baseline,
            max(has_data) = 1 as has_data
        from
            (
                select
                    analysis,
                    experiment_id,
                    arm_id,
                    n_units,
                    cast(is_baseline as int) as is_baseline,
                    1 as has_data
                from counts
                where arm_id is not null
                union all
                select experiments.analysis, planned.experiment_id, planned.arm_id, null, 0, 0
                from planned
                inner join experiments on planned.experiment_id = experiments.experiment_id
            ) as found
        group by analysis, experiment_id, arm_id
    ),

    described as (
        select
            arms.analysis,
            arms.experiment_id,
            arms.arm_id,
            arms.has_data,
            coalesce(planned.is_control, false) and arms.has_data or arms.is_baseline as is_marked,
            planned.is_control as is_listed_control,
            planned.control_group_id,
            planned.planned_share,
            coalesce(stretches.n_units, arms.n_units) as n_assigned,
            experiments.n_in_two_arms / nullif(
                {{ riv_as_double("experiments.n_in_two_arms") }}
                + sum(arms.n_units) over (partition by arms.analysis, arms.experiment_id),
                0
            ) as share_in_two_arms
        from arms
        inner join
            experiments
            on arms.analysis = experiments.analysis
            and arms.experiment_id = experiments.experiment_id
        left join
            planned on arms.experiment_id = planned.experiment_id and arms.arm_id = planned.arm_id
        left join
            (select * from {{ ref("int_riv__planned_stretches") }}) as stretches
            on arms.experiment_id = stretches.experiment_id
            and arms.arm_id = stretches.arm_id
    )

select
    analysis,
    experiment_id,
    arm_id,
    matches.n_matches > 0 as is_any_listed,
    not has_data
    and (is_listed_control or planned_share > 0 or control_group_id is not null) as is_absent,
    -- NULL leaves the choice to the arms' names.
    case when max(cast(is_marked as int)) over experiment = 1 then is_marked end as is_control,
    control_group_id,
    cast(n_assigned as bigint) as n_assigned,
    sum(case when planned_share is not null then n_assigned end) over experiment
    * planned_share
    / nullif(sum(planned_share) over experiment, 0) as n_planned,
    share_in_two_arms
from described
cross join matches
window experiment as (partition by analysis, experiment_id)
