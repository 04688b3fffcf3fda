{# Times are microseconds since 1970 in UTC, so no session's time zone can move them. #}
{% macro riv_days(days) %} {{ return((days * 86400000000) | round | int) }} {% endmacro %}


{# In the year 2189. Units with no time are placed after it. #}
{% macro riv_last_moment() %} {{ return(riv_days(80000)) }} {% endmacro %}


{# A time on a clock that turns over at 16:30 UTC. Summer time moves some zones' midnights across
   the end of a UTC day, but none across that. #}
{% macro riv_on_local_clock(time) %}
    {{ return("(" ~ time ~ " + " ~ riv_days(7.5 / 24) ~ ")") }}
{% endmacro %}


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


{# ISO text as a time that no session's zone moves. #}
{% macro riv_text_as_time(text) %}
    {{
        return(
            "cast("
            ~ text
            ~ " as "
            ~ ("timestamp_ntz" if target.type == "spark" else "timestamp")
            ~ ")"
        )
    }}
{% endmacro %}


{# Microseconds since 1970 as a timestamp in UTC, with no zone. #}
{% macro riv_as_timestamp(micros) %}
    {{ return(adapter.dispatch("riv_as_timestamp", "regularized_iv")(micros)) }}
{% endmacro %}

{% macro default__riv_as_timestamp(micros) %}
    timestamp '1970-01-01' + ({{ micros }}) * interval '1 microsecond'
{% endmacro %}

{% macro duckdb__riv_as_timestamp(micros) %} make_timestamp({{ micros }}) {% endmacro %}

{% macro spark__riv_as_timestamp(micros) %}
    timestamp_ntz '1970-01-01'
    + make_dt_interval(0, 0, 0, cast({{ micros }} as decimal(24, 6)) / 1000000)
{% endmacro %}
