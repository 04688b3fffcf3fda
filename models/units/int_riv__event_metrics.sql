-- Each exposure with its event metrics, taken over windows that start from its own time. A metric
-- is NULL while its window is not over. With no event metric, this passes the exposures on.
--
-- A metric's column is named by its id: m1, m2 and so on. Its window runs from first_gap to
-- last_gap microseconds after the exposure, both included.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings, profile = riv_settings(), riv_profile() %}
{% set metrics = settings.measured | selectattr("window") | list %}
{% set exposures, events = ref("int_riv__exposures"), ref("stg_riv__events") %}
{% set columns = riv_exposure_columns(settings) %}
{% if metrics %}
    with
        totals as (
            {% if target.type == "duckdb" and profile.experiments_per_unit > 30 %}
                {{ riv_totals_on_a_timeline(columns, metrics, exposures, events) }}
            {% else %}
                {% set gap = "events.occurred_at - exposures.assigned_at" %}
                select
                    {% for column in columns %} exposures.{{ column }},
                    {% endfor %}
                    exposures.assigned_at
                    {% for metric in metrics %}
                        {% set value = "case when %s between %d and %d then %s end" % (
                            gap,
                            metric.first_gap,
                            metric.last_gap,
                            metric.id,
                        ) %},
                        {{ riv_aggregate(metric, value) }} as {{ metric.id }}
                    {% endfor %}
                from (select * from {{ exposures }}) as exposures
                left join
                    (select * from {{ events }}) as events
                    on exposures.unit_id = events.unit_id
                    and events.occurred_at
                    >= exposures.assigned_at + {{ metrics | map(attribute="first_gap") | min }}
                    and events.occurred_at
                    <= exposures.assigned_at + {{ metrics | map(attribute="last_gap") | max }}
                group by
                    {% for column in columns %} exposures.{{ column }},
                    {% endfor %} exposures.assigned_at
            {% endif %}
        )

    select
        {{ columns | join(", ") }},
        assigned_at
        {% for metric in metrics %}
            ,
            case
                when assigned_at <= {{ metric.last_mature_at }} then coalesce({{ metric.id }}, 0)
            end as {{ metric.id }}
        {% endfor %}
    from totals
{% else %} select * from {{ exposures }}
{% endif %}
