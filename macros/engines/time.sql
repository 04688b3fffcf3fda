{# Times are microseconds since 1970 in UTC, so no session's time zone can move them. #}
{% macro riv_days(days) %} {{ return((days * 86400000000) | round | int) }} {% endmacro %}


{% macro riv_micros(column) %}
    {{ return(adapter.dispatch("riv_micros", "regularized_iv")(column)) }}
{% endmacro %}

{% macro default__riv_micros(column) %}
    {{ return("cast(extract(epoch from " ~ column.sql ~ ") * 1000000 as bigint)") }}
{% endmacro %}

{% macro duckdb__riv_micros(column) %} {{ return("epoch_us(" ~ column.sql ~ ")") }} {% endmacro %}

{# Any cast or difference would pass a wall-clock time through the session's daylight saving. #}
{% macro spark__riv_micros(column) %}
    {% if column.type == "timestamp" %} unix_micros({{ column.sql }})
    {% else %}
        (
            unix_date(cast({{ column.sql }} as date)) * {{ riv_days(1) }}
            {% if column.kind == "timestamp" %}
                + (hour({{ column.sql }}) * 60 + minute({{ column.sql }})) * cast(60e6 as bigint)
                + cast(extract(second from {{ column.sql }}) * 1000000 as bigint)
            {% endif %}
        )
    {% endif %}
{% endmacro %}


{# A date or time in ISO form, with its offset from UTC if it is an instant. #}
{% macro riv_time_as_text(expression) %}
    {{ return(adapter.dispatch("riv_time_as_text", "regularized_iv")(expression)) }}
{% endmacro %}

{% macro default__riv_time_as_text(expression) %}
    {{ return(riv_as_text(expression)) }}
{% endmacro %}

{% macro spark__riv_time_as_text(expression) %}
    case
        when typeof({{ expression }}) = 'timestamp'
        then date_format(cast({{ expression }} as timestamp), 'yyyy-MM-dd HH:mm:ss.SSSSSSxxx')
        else {{ riv_as_text(expression) }}
    end
{% endmacro %}


{# The sum of a unit's values from `first` to `last` microseconds after this row's time. #}
{% macro riv_window_sum(value, first, last) %}
    {{ return(adapter.dispatch("riv_window_sum", "regularized_iv")(value, first, last)) }}
{% endmacro %}

{# Postgres and Spark add up a sliding frame anew for each row, but not a running one. What is
   within rounding error of zero is zero, as a percentile cap tells zero from other values. #}
{% macro default__riv_window_sum(value, first, last) %}
    {% set total = (
        riv_frame_sum(value, none, last) ~ " - " ~ riv_frame_sum(value, none, first - 1)
    ) %}
    case
        when abs({{ total }}) < 1e-15 * {{ riv_frame_sum("abs(" ~ value ~ ")", none, last) }}
        then 0
        else {{ total }}
    end
{% endmacro %}

{% macro duckdb__riv_window_sum(value, first, last) %}
    {{ riv_frame_sum(value, first, last) }}
{% endmacro %}


{% macro riv_frame_sum(value, first, last) %}
    {% set ends = [] %}
    {% for offset in [first, last] %}
        {% do ends.append(
            "unbounded preceding"
            if offset is none
            else (offset | abs) ~ (" preceding" if offset < 0 else " following")
        ) %}
    {% endfor %}
    {% set frame = "partition by unit_id order by happened_at range between " ~ ends | join(
        " and "
    ) %}
    {{ return("coalesce(sum(" ~ value ~ ") over (" ~ frame ~ "), 0)") }}
{% endmacro %}
