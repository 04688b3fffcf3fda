with
    moments as (
        select * from {{ ref("int_riv__moments") }} where purpose = 'fit' and metric_a = metric_b
    ),

    arms as (
        select
            *,
            max(cast(lower(arm_id) = 'control' as int)) over (partition by analysis, experiment_id)
            = 1 as has_named_control
        from {{ ref("int_riv__arm_roles") }}
    )

select
    moments.analysis,
    moments.experiment_id,
    moments.arm_id,
    -- A label for readers of this table. The fit chooses controls itself, and by more names.
    coalesce(
        arms.is_control, case when arms.has_named_control then lower(arms.arm_id) = 'control' end
    ) as is_control,
    arms.control_group_id,
    moments.metric_a as metric,
    moments.n,
    moments.mean,
    moments.covariance as variance,
    arms.n_assigned,
    arms.n_planned,
    arms.share_in_two_arms
from moments
inner join
    arms
    on moments.analysis = arms.analysis
    and moments.experiment_id = arms.experiment_id
    and moments.arm_id = arms.arm_id
