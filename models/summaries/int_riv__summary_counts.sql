-- Each arm's size for each analysis, in the columns of int_riv__unit_counts.
{{ config(enabled=not riv_has_units(), materialized="ephemeral") }}
select
    members.analysis,
    summaries.experiment_id,
    summaries.arm_id,
    case
        when count(case when members.metric = summaries.metric then summaries.mean end) = 0
        then 'missing_metric'
    end as reason,
    coalesce(
        max(case when members.metric = summaries.metric then summaries.n end), max(summaries.n)
    ) as n_units,
    0 as n_without_row,
    max(cast(summaries.is_baseline as int)) = 1 as is_baseline
from (select * from {{ ref("stg_riv__summaries") }}) as summaries
cross join ({{ riv_members(riv_settings()) }}) as members
group by members.analysis, summaries.experiment_id, summaries.arm_id
