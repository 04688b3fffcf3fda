select analysis, experiment_id, arm_id, metric_a, metric_b, covariance, source
from {{ ref("int_riv__moments") }}
where purpose = 'fit' and metric_a <> metric_b
