-- For each analysis and experiment with units, what the health checks need to know of its rows.
{% if riv_has_units() %}
    {% set settings = riv_settings() %}
    select
        analyses.analysis,
        versions.experiment_id,
        versions.first_at,
        versions.last_at,
        -- Where rows have since been deleted, the start of the log that the stored moments saw.
        case
            when not versions.is_whole then coalesce(versions.log_starts_at, 0)
        end as log_started_at,
        versions.source = 'stored' and not versions.is_whole as is_only_copy,
        {{ "false" if settings.is_by_experiment else "profile.experiments_per_unit > 1" }}
        as has_shared_units
    from (select * from {{ ref("int_riv__versions") }}) as versions
    inner join
        ({{ riv_analysis_rows(settings) }}) as analyses on versions.definition = analyses.definition
    cross join (select * from {{ ref("stg_riv__profile") }}) as profile
{% else %} select analysis, experiment_id from {{ ref("int_riv__counts") }} where 1 = 0
{% endif %}
