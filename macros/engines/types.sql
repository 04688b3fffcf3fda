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


{# A fractional column as a double. #}
{% macro riv_fraction(expression) %}
    {{ return(adapter.dispatch("riv_fraction", "regularized_iv")(expression)) }}
{% endmacro %}

{% macro default__riv_fraction(expression) %} {{ return(riv_as_double(expression)) }} {% endmacro %}

{# Where other engines round a product of tiny values to zero, Postgres stops with an error. #}
{% macro postgres__riv_fraction(expression) %}
    {% set is_tiny = "abs(" ~ expression ~ ") < 1e-100" %}
    {{ return("case when " ~ is_tiny ~ " then 0 else " ~ riv_as_double(expression) ~ " end") }}
{% endmacro %}


{# {name: type} for the columns of a query. #}
{% macro riv_column_types(query) %}
    {{ return(adapter.dispatch("riv_column_types", "regularized_iv")(query)) }}
{% endmacro %}

{% macro default__riv_column_types(query) %}
    {% set types = {} %}
    {% for column in adapter.get_column_schema_from_query(query) %}
        {% do types.update({column.name: column.dtype | lower}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}

{# dbt-duckdb lists a struct's fields as columns, and an enum's type spells out its values. #}
{% macro duckdb__riv_column_types(query) %}
    {% set types = {} %}
    {% for row in run_query("describe " ~ query) %}
        {% do types.update(
            {row[0]: modules.re.sub("(?s)^enum\\(.*\\)$", "enum", row[1] | lower)}
        ) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}

{# dbt-postgres knows neither uuid nor enums, and drops the scale that tells 7 from 7.5. #}
{% macro postgres__riv_column_types(query) %}
    {% set columns, names, types = (
        adapter.add_query(query, auto_begin=false)[1].description,
        {},
        {},
    ) %}
    {% set lookup %}
        select cast(oid as text), case when typcategory = 'E' then 'enum' else format_type(oid, null) end
        from pg_catalog.pg_type
        where oid in ({{ columns | map(attribute="type_code") | join(", ") }})
    {% endset %}
    {% for row in run_query(lookup) %} {% do names.update({row[0] | int: row[1]}) %} {% endfor %}
    {% for column in columns %}
        {% set digits = "(" ~ column.precision ~ ", 0)" if column.scale == 0 else "" %}
        {% do types.update({column.name: names[column.type_code] ~ digits}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}


{# The family of an engine's type name. #}
{% macro riv_kind(data_type) %}
    {% set patterns = {
        "other": "\\[|<|array|struct|interval|binary|blob|range|point",
        "text": "char|text|string|enum|unicode",
        "boolean": "^bool",
        "integer": "int|long|short|^(decimal|numeric)\\(\\d+, ?0\\)$",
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
