-- The moments of final experiments, which may be the only copy left. Rows are only ever added, so
-- no flag, selection or failure can lose any. A record names the version that is in force.
{{
    config(
        enabled=riv_has_units(),
        materialized="incremental",
        incremental_strategy="append",
        full_refresh=false,
        post_hook="{{ riv_drop_store_copy() }}",
    )
}}
{% set earlier = riv_stored_rows() if is_incremental() else riv_copy_store() %}
with
    -- The filter keeps a repeat of this model alone from adding the same run twice.
    records as (
        select *
        from {{ ref("int_riv__versions") }}
        where
            is_new_record
            and run_number > (select coalesce(max(run_number), 0) from ({{ earlier }}) as earlier)
    ),

    moments as (
        select fresh.*, records.run_number
        from (select * from {{ ref("int_riv__fresh_moments") }}) as fresh
        inner join
            records
            on fresh.experiment_id = records.experiment_id
            and fresh.definition = records.definition
        where records.version = records.run_number
    )

    {{ riv_as_stored("records", "record") }}
union all
{{ riv_as_stored("moments", "body") }}
{% if not is_incremental() %}
    union all
    {{ earlier }}
{% endif %}
