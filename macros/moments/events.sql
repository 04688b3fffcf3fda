{# The CTE `exposures` with each event metric as m1, m2, ... and its maturity as is_mature1, ...

   A unit's exposures and events go on one timeline, and a window frame sums the events. A range
   join would instead pair every event with every experiment that its unit is in. #}
{% macro riv_event_metrics(settings) %}
    {% set events, metrics = settings.inputs.events, {} %}
    {% for metric in settings.plan.metrics %}
        {% if metric.event %} {% do metrics.update({loop.index: metric}) %} {% endif %}
    {% endfor %}
    {% set event = riv_as_text(events.columns.event.sql) %}
    {% set day = riv_days(1) %}
    with
        timeline as (
            select
                unit_id,
                experiment_key,
                arm_key,
                n_experiments,
                n_rows,
                assigned_at as happened_at
                {% for i in metrics %}, {{ riv_as_double("null") }} as e{{ i }} {% endfor %}
            from exposures
            union all
            select
                {{ riv_unit_id(settings.inputs, "events") }},
                null,
                null,
                null,
                null,
                {{ riv_micros(events.columns.occurred_at) }}
                {% for metric in metrics.values() %}
                    ,
                    case
                        when {{ event }} = {{ riv_literal(metric.event) }}
                        then
                            {{
                                (
                                    riv_number(events.columns.value)
                                    if metric.aggregate == "sum"
                                    else riv_as_double(1)
                                )
                            }}
                    end
                {% endfor %}
            from {{ events.relation }}
            where
                {{ events.columns.unit_id.sql }} is not null
                and {{ event }} in (
                    {% for name in metrics.values() | map(attribute="event") | unique(true) %}
                        {{ riv_literal(name) }}{{ "," if not loop.last }}
                    {% endfor %}
                )
        ),

        totals as (
            select
                unit_id,
                experiment_key,
                arm_key,
                n_experiments,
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
        n_experiments,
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
