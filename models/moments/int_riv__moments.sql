-- Every input form as one table: a row for each analysis, arm and pair of metrics. Rows whose
-- purpose is `predict` cover the drivers alone, where more units have them than the outcome.
-- Those whose purpose is `segment` cover the units of one segment.
{{ config(post_hook="{{ riv_check_moments() }}") }}
select moments.*
from (select * from {{ ref("int_riv__ratio_moments") }}) as moments
inner join
    (select * from {{ ref("int_riv__arm_roles") }}) as arms
    on moments.analysis = arms.analysis
    and moments.experiment_id = arms.experiment_id
    and moments.arm_id = arms.arm_id
where moments.metric_a = moments.metric_b or moments.covariance is not null
