-- The exposure log under the package's names. Every time from here on is in microseconds since
-- 1970, so that no session's time zone can move it.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% for input in [settings.inputs.assignments] if input %}
    select
        {{ input.columns.experiment_id.sql }} as raw_experiment_id,
        {{ input.columns.arm_id.sql }} as raw_arm_id,
        {{ riv_unit_id(settings.inputs, "assignments") }} as unit_id,
        {% for attribute in riv_unit_attributes(settings, "assignments") %}
            {{ riv_segment_number(attribute) }} as {{ attribute.id }},
        {% endfor %}
        {{ riv_time(input.columns.assigned_at) }} as assigned_at
    from {{ input.relation }}
{% endfor %}
