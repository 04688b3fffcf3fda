-- A row for each analysis, arm and pair of metrics, a metric with itself included. A covariance is
-- the measured one, else a supplied correlation's, else unknown. Candidates have too many pairs for
-- that: only measured ones get a row, and the fit reads int_riv__correlations for the rest.
{{ config(enabled=not riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
with
    stats as (
        select members.analysis, members.family, summaries.*
        from (select * from {{ ref("stg_riv__summaries") }} where mean is not null) as summaries
        inner join ({{ riv_members(settings) }}) as members on summaries.metric = members.metric
    ),

    pairs as (select * from {{ ref("stg_riv__pairs") }})

select
    a.analysis,
    'fit' as purpose,
    {{ riv_as_text("''") }} as segment_by,
    {{ riv_as_text("''") }} as segment,
    a.experiment_id,
    a.arm_id,
    a.metric as metric_a,
    b.metric as metric_b,
    cast(a.n as bigint) as n,
    a.mean,
    case
        when a.metric = b.metric
        then a.variance
        else
            coalesce(
                measured.amount,
                {{ "0" if settings.is_noise_independent else "supplied.amount" }}
                * sqrt(a.variance)
                * sqrt(b.variance)
            )
    end as covariance,
    cast(null as {{ riv_doubles() }}) as buckets,
    case
        when a.metric = b.metric or measured.amount is not null then 'measured' else 'supplied'
    end as source
from stats as a
inner join
    stats as b
    on a.analysis = b.analysis
    and a.experiment_id = b.experiment_id
    and a.arm_id = b.arm_id
    and a.family = b.family
    and a.metric <= b.metric
left join
    pairs as measured
    on a.experiment_id = measured.experiment_id
    and a.arm_id = measured.arm_id
    and a.metric = measured.metric_a
    and b.metric = measured.metric_b
left join
    pairs as supplied
    on supplied.source = 'supplied'
    and a.metric = supplied.metric_a
    and b.metric = supplied.metric_b
{% if settings.has_buckets %}
    union all
    select
        a.analysis,
        'fit',
        '',
        '',
        a.experiment_id,
        a.arm_id,
        a.metric,
        b.metric,
        cast(a.n as bigint),
        a.mean,
        measured.amount,
        null,
        'measured'
    from pairs as measured
    {% for side in ["a", "b"] %}
        inner join
            stats as {{ side }}
            on measured.experiment_id = {{ side }}.experiment_id
            and measured.arm_id = {{ side }}.arm_id
            and measured.metric_{{ side }} = {{ side }}.metric
    {% endfor %}
    where a.analysis = b.analysis and a.family <> b.family
{% endif %}
