-- Either input as one row for each arm and metric. Unused metrics stay, unnamed, so that an arm
-- with none of the others is still counted.
{{ config(enabled=not riv_has_units(), post_hook="{{ riv_check_summaries() }}") }}
{% set settings = riv_settings() %}
{% set summaries, effects = ref("stg_riv__arm_summaries"), ref("stg_riv__effects") %}
select
    latest.experiment_id,
    latest.arm_id,
    sources.name as metric,
    latest.n,
    latest.mean,
    latest.variance,
    latest.is_baseline,
    latest.is_conflict
from (select * from {{ summaries if settings.inputs.summaries else effects }}) as latest
left join ({{ riv_metric_sources(settings) }}) as sources on latest.metric = sources.source_name
where latest.metric is not null
