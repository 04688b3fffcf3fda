select
    analysis,
    experiment_id,
    arm_id,
    is_control,
    control_group_id,
    metric_a as metric,
    n,
    mean,
    covariance as variance
from {{ ref("int_riv__moments") }}
where purpose = 'fit' and metric_a = metric_b
