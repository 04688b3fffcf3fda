{{ config(enabled=riv_has_units()) }}
{% set settings, arms = riv_settings(), ref("stg_riv__arms") %}
{% if settings %}
    {% if settings.inputs.events and riv_is_building() %}
        {% set untimed %}
            select 'riv_assignments has rows with no assigned_at, such as in experiment ' || experiment_id
                || '. Event windows start there: fill or remove those rows.' as message
            from {{ arms }}
            where is_stale and n_untimed > 0
        {% endset %}
        {% do riv_fail_on_rows(untimed) %}
    {% endif %}
    {{ riv_reduce(settings, riv_scan(settings, arms, "is_stale")) }}
{% endif %}
