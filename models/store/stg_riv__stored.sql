-- The latest record in riv_stored_moments for each experiment and definition. It says which
-- version of the stored rows is in force, and what the inputs looked like when it was written.
-- dbt allows no ref to a later model, so riv_stored_rows() looks that table up by name.
{{ config(enabled=riv_has_units()) }}
{% do riv_migrate_version_1(riv_settings()) %}
select {{ riv_store_columns("key", "record") | join(", ") }}
from
    (
        select
            *,
            row_number() over (
                partition by experiment_id, definition order by run_number desc
            ) as recency
        from ({{ riv_stored_rows() }}) as stored
        where kind = 'record'
    ) as records
where recency = 1
