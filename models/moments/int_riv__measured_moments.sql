-- A row for each analysis, arm and pair of measured metrics, a metric with itself included.
{{ config(materialized="ephemeral") }}
{% if riv_has_units() %}
    select
        analysis,
        case when segment_by = '' then kind else 'segment' end as purpose,
        segment_by,
        coalesce(segment, '') as segment,
        experiment_id,
        arm_id,
        metric_a,
        metric_b,
        n,
        mean,
        covariance,
        buckets,
        {{ riv_as_text("'measured'") }} as source
    from {{ ref("int_riv__reduced") }}
    where kind in ('fit', 'predict')
{% else %} select * from {{ ref("int_riv__summary_moments") }}
{% endif %}
