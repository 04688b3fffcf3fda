{# `float` and dbt.type_float() have 32 bits on DuckDB and Spark. #}
{% macro riv_double() %}
    {{ return(adapter.dispatch("riv_double", "regularized_iv")()) }}
{% endmacro %}

{% macro default__riv_double() %} {{ return("double precision") }} {% endmacro %}

{% macro spark__riv_double() %} {{ return("double") }} {% endmacro %}


{% macro riv_as_text(expression) %}
    {{ return("cast(" ~ expression ~ " as " ~ dbt.type_string() ~ ")") }}
{% endmacro %}


{% macro riv_as_double(expression) %}
    {{ return("cast(" ~ expression ~ " as " ~ riv_double() ~ ")") }}
{% endmacro %}


{# Every tested engine sorts NaN above infinity, so one comparison finds both. #}
{% macro riv_not_finite(expression) %}
    {{ return("abs(" ~ expression ~ ") > 1e300") }}
{% endmacro %}


{# The family of an engine's type name. #}
{% macro riv_kind(data_type) %}
    {% set patterns = {
        "other": "\\[|<|array|struct|interval|binary|blob",
        "text": "char|text|string|enum|unicode",
        "boolean": "^bool",
        "integer": "int|long|short|^(decimal|numeric)(\\(\\d+, ?0\\))?$",
        "fractional": "float|double|real|decimal|numeric",
        "timestamp": "timestamp|datetime",
        "date": "^date$",
        "uuid": "uuid",
    } %}
    {% for kind, pattern in patterns.items() if modules.re.search(pattern, data_type | lower) %}
        {{ return(kind) }}
    {% endfor %}
    {{ return("other") }}
{% endmacro %}
