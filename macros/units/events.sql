{# What a row of riv_events brings to a metric: its value, 1 to be counted, or its day. #}
{% macro riv_event_value(input, metric) %}
    {% set value = riv_number(input.all_columns[metric.of_column]) if metric.of_column else none %}
    {% set time = riv_time(input.columns.occurred_at) %}
    {% set time = riv_on_local_clock(time) if metric.dated else time %}
    {% set brought = {"sum": value, "days": "floor((" ~ time ~ ") / 864e8)"}.get(
        metric.aggregate, 1
    ) %}
    case
        when
            {{
                (
                    riv_as_text(input.columns.event.sql) ~ " = " ~ riv_literal(metric.event)
                    if metric.event
                    else "true"
                )
            }}
            {% if metric.aggregate == "rows" %} and {{ value }} is not null
            {% elif value and metric.aggregate != "sum" %} and {{ value }} <> 0
            {% endif %}
        then {{ riv_as_double(brought) }}
    end
{% endmacro %}


{# A metric's aggregate of those values, in a group or `over` a window. #}
{% macro riv_aggregate(metric, value, over="") %}
    {% set start = {"days": "count(distinct ", "any": "max("}.get(metric.aggregate, "sum(") %}
    {{ return(riv_as_double(start ~ value ~ ") " ~ over)) }}
{% endmacro %}


{# The totals of int_riv__event_metrics, for units that are in very many experiments. Its join pairs
   each event with every experiment of its unit. Here a unit's exposures and events are sorted onto
   one timeline, so the cost follows their sum: at 400 experiments a unit, a fifth of the time.
   Other engines add up a sliding window anew for each row, and would gain nothing. #}
{% macro riv_totals_on_a_timeline(columns, metrics, exposures, events) %}
    select *
    from
        (
            select
                {{ columns | join(", ") }},
                happened_at as assigned_at
                {% for metric in metrics %}
                    {% set ends = [] %}
                    {% for gap in [metric.first_gap, metric.last_gap] %}
                        {% do ends.append(
                            gap | abs ~ (" preceding" if gap < 0 else " following")
                        ) %}
                    {% endfor %}
                    {% set over = (
                        "over (partition by unit_id order by happened_at range between "
                        ~ ends
                        | join(" and ") ~ ")"
                    ) %},
                    {{ riv_aggregate(metric, metric.id, over) }} as {{ metric.id }}
                {% endfor %}
            from
                (
                    select * rename(assigned_at as happened_at)
                    from {{ exposures }}
                    union all by name
                    select * rename(occurred_at as happened_at)
                    from {{ events }}
                    where unit_id is not null
                ) as timeline
        ) as windowed
    where experiment_number is not null
{% endmacro %}
