{# The CTE `exposures` with each event metric as m1, m2, ... and its maturity as is_mature1, ...

   A unit's exposures and events go on one timeline, and a window frame sums the events. A range
   join would instead pair every event with every experiment that its unit is in. #}
{% macro riv_event_metrics(settings, in_batch) %}
    {% set events, metrics = settings.inputs.events, {} %}
    {% for metric in settings.plan.metrics %}
        {% if metric.event %} {% do metrics.update({loop.index: metric}) %} {% endif %}
    {% endfor %}
    {% set event = riv_as_text(events.columns.event.sql) %}
    {% set day = riv_days(1) %}
    with
        events as (
            select
                {{ riv_unit_id(settings.inputs, "events") }} as unit_id,
                {{ riv_micros(events.columns.occurred_at) }} as happened_at
                {% for i, metric in metrics.items() %}
                    {% set value = (
                        riv_number(events.columns.value)
                        if metric.aggregate == "sum"
                        else riv_as_double(1)
                    ) %},
                    case
                        when {{ event }} = {{ riv_literal(metric.event) }} then {{ value }}
                    end as e{{ i }}
                {% endfor %}
            from {{ events.relation }}
            where
                {{ event }} in (
                    {% for name in metrics.values() | map(attribute="event") | unique(true) %}
                        {{ riv_literal(name) }}{{ "," if not loop.last }}
                    {% endfor %}
                )
        ),

        timeline as (
            select
                experiment_key,
                arm_key,
                is_shared,
                n_rows,
                unit_id,
                assigned_at as happened_at
                {% for i in metrics %}, {{ riv_as_double("null") }} as e{{ i }}{% endfor %}
            from exposures
            union all
            select null, null, null, null, events.*
            from events
            where unit_id is not null and {{ in_batch }}
        ),

        totals as (
            select
                unit_id,
                experiment_key,
                arm_key,
                is_shared,
                n_rows,
                happened_at
                {% for i, metric in metrics.items() %}
                    {# A dated event counts as its day's last moment, so after an assignment that day. #}
                    {% set shift = day - 1 if metric.is_daily else 0 %},
                    {{
                        riv_window_sum(
                            "e" ~ i,
                            riv_days(metric.window[0]) - shift,
                            riv_days(metric.window[1]) - shift - 1,
                        )
                    }} as total{{ i }}
                {% endfor %}
            from timeline
        )

    select
        unit_id,
        experiment_key,
        arm_key,
        is_shared,
        n_rows
        {% for i, metric in metrics.items() %}
            {% set start = (
                "happened_at - (happened_at % " ~ day ~ " + " ~ day ~ ") % " ~ day
                if metric.is_daily
                else "happened_at"
            ) %}
            {% set is_mature = (
                start ~ " <= " ~ (settings.complete_through - riv_days(metric.window[1]))
            ) %},
            {{ is_mature }} as is_mature{{ i }},
            case
                when {{ is_mature }} then {{ "sign" if metric.aggregate == "any" }} (total{{ i }})
            end as m{{ i }}
        {% endfor %}
    from totals
    where arm_key is not null
{% endmacro %}
