-- The fresh or stored rows of each experiment, as int_riv__versions chose, by analysis.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
with
    versions as (select * from {{ ref("int_riv__versions") }}),

    chosen as (
        select {{ riv_store_columns("key", "body", of="fresh") | join(", ") }}
        from (select * from {{ ref("int_riv__fresh_moments") }}) as fresh
        inner join
            versions
            on fresh.experiment_id = versions.experiment_id
            and fresh.definition = versions.definition
        where versions.source = 'fresh'
        union all
        select {{ riv_store_columns("key", "body", of="stored") | join(", ") }}
        from (select * from {{ ref("riv_stored_moments") }}) as stored
        inner join
            versions
            on stored.experiment_id = versions.experiment_id
            and stored.definition = versions.definition
            and stored.run_number = versions.version
        where versions.source = 'stored' and stored.kind <> 'record'
    )

select analyses.analysis, analyses.segment_by, chosen.*
from chosen
left join
    ({{ riv_analysis_rows(settings, with_splits=true) }}) as analyses
    on chosen.definition = analyses.definition
