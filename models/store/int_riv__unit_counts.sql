-- Units by analysis, arm and the reason, if any, that they are left out of its fit.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set analyses = riv_analysis_rows(riv_settings()) %}
with reduced as (select * from {{ ref("int_riv__reduced") }} where kind in ('count', 'period'))

select
    analysis,
    experiment_id,
    arm_id,
    reason,
    n as n_units,
    n - n_with_row as n_without_row,
    false as is_baseline
from reduced
where kind = 'count' and segment_by = ''
union all
select analyses.analysis, arms.experiment_id, arms.arm_id, 'missing_id', arms.n_missing_id, 0, false
from (select * from {{ ref("stg_riv__arms") }} where n_missing_id > 0) as arms
cross join ({{ analyses }}) as analyses
union all
select
    analyses.analysis,
    versions.experiment_id,
    reduced.arm_id,
    'source_rows_deleted',
    sum(reduced.n),
    0,
    false
from (select * from {{ ref("int_riv__versions") }} where source = 'unusable') as versions
inner join ({{ analyses }}) as analyses on versions.definition = analyses.definition
left join reduced on versions.experiment_id = reduced.experiment_id and reduced.kind = 'period'
group by analyses.analysis, versions.experiment_id, reduced.arm_id
