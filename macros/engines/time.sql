{# Times are microseconds since 1970 in UTC, so no session's time zone can move them. #}
{% macro riv_days(days) %}
    {{ return((days * 86400000000) | round | int) }}
{% endmacro %}


{% macro riv_micros(column) %}
    {{ return(adapter.dispatch("riv_micros", "regularized_iv")(column)) }}
{% endmacro %}

{% macro default__riv_micros(column) %}
    {{ return("cast(extract(epoch from " ~ column.sql ~ ") * 1000000 as bigint)") }}
{% endmacro %}

{% macro duckdb__riv_micros(column) %}
    {{ return("epoch_us(" ~ column.sql ~ ")") }}
{% endmacro %}

{% macro spark__riv_micros(column) %}
    {% if column.type == "timestamp" %}
        {{ return("unix_micros(" ~ column.sql ~ ")") }}
    {% endif %}
    {{
        return(
            "timestampdiff(microsecond, timestamp_ntz '1970-01-01', cast("
            ~ column.sql
            ~ " as timestamp_ntz))"
        )
    }}
{% endmacro %}


{# The sum of a unit's values from `first` to `last` microseconds after this row's time. #}
{% macro riv_window_sum(value, first, last) %}
    {{
        return(
            adapter.dispatch("riv_window_sum", "regularized_iv")(value, first, last)
        )
    }}
{% endmacro %}

{# Postgres and Spark add up a sliding frame anew for each row, but not a running one. #}
{% macro default__riv_window_sum(value, first, last) %}
    (
        {{ riv_frame_sum(value, none, last) }}
        - {{ riv_frame_sum(value, none, first - 1) }}
    )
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
            else (offset | abs)
            ~ (" preceding" if offset < 0 else " following")
        ) %}
    {% endfor %}
    {% set frame = (
        "partition by unit_id order by happened_at range between " ~ ends
        | join(" and ")
    ) %}
    {{ return("coalesce(sum(" ~ value ~ ") over (" ~ frame ~ "), 0)") }}
{% endmacro %}
