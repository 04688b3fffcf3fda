-- The rows of riv_events, with a column for each event metric: what the row brings to that
-- metric, or NULL if it brings nothing. Unused if there is no event metric.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
{% if settings.has_events %}
    {% set input = settings.inputs.events %}
    with
        events as (
            select
                {% for metric in settings.measured if metric.window %}
                    {{ riv_event_value(input, metric) }} as {{ metric.id }},
                {% endfor %}
                {{ riv_unit_id(settings.inputs, "events") }} as unit_id,
                {{ riv_time(input.columns.occurred_at) }} as occurred_at
            from {{ input.relation }}
        )

    select *
    from events
    where
        {% for metric in settings.measured if metric.window %}
            {{ "or" if not loop.first }} {{ metric.id }} is not null
        {% endfor %}
{% else %} select 1 as unused
{% endif %}
