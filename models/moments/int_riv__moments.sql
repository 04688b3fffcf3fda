-- Every input form as one table: a row for each analysis, arm and pair of metrics. Rows whose
-- purpose is `predict` cover the drivers alone, where more units have them than the outcome.
-- Those whose purpose is `segment` cover the units of one segment, and have its n_matched from
-- int_riv__segment_mix.
{{ config(post_hook="{{ riv_check_moments() }}") }}
{% set reduced = ref("int_riv__reduced") if riv_has_units() else none %}
{% set has_mix = riv_unit_attributes(riv_settings()) %}
select moments.*, {{ "mix.n" if has_mix else "cast(null as bigint)" }} as n_matched
from (select * from {{ ref("int_riv__ratio_moments") }}) as moments
inner join
    (select * from {{ ref("int_riv__arm_roles") }}) as arms
    on moments.analysis = arms.analysis
    and moments.experiment_id = arms.experiment_id
    and moments.arm_id = arms.arm_id
{% if has_mix %}
    left join
        (select * from {{ reduced }} where kind = 'mix') as mix
        on moments.analysis = mix.analysis
        and moments.segment_by = mix.segment_by
        and moments.segment = mix.segment
        and moments.experiment_id = mix.experiment_id
        and moments.arm_id = mix.arm_id
{% endif %}
where moments.metric_a = moments.metric_b or moments.covariance is not null
