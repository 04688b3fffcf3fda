{# A user's text as a string literal. #}
{% macro riv_literal(text) %}
    {{ return(adapter.dispatch("riv_literal", "regularized_iv")(text | string)) }}
{% endmacro %}

{% macro default__riv_literal(text) %}
    {{ return("'" ~ text.replace("'", "''") ~ "'") }}
{% endmacro %}

{# Spark also substitutes ${name} inside literals. #}
{% macro spark__riv_literal(text) %}
    {% set escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") %}
    {{ return("'" ~ escaped ~ "'") }}
{% endmacro %}


{# A user's column name as an identifier. Only some adapters' quote() escapes the mark. #}
{% macro riv_quote(name) %}
    {% set mark = adapter.quote("")[0] %}
    {{ return(mark ~ name.replace(mark, mark ~ mark) ~ mark) }}
{% endmacro %}


{# A select of constant rows. Strings become literals; there is at least one row. #}
{% macro riv_values(columns, rows) %}
    {% set lines = [] %}
    {% for row in rows %}
        {% set cells = [] %}
        {% for value in row %}
            {% do cells.append(
                riv_literal(value)
                if value is string
                else "%.17e" % value if value is float else value
            ) %}
        {% endfor %}
        {% do lines.append("(" ~ cells | join(", ") ~ ")") %}
    {% endfor %}
    {{
        return(
            "select * from (values " ~ lines
            | join(",\n") ~ ") as constants (" ~ columns
            | join(", ") ~ ")"
        )
    }}
{% endmacro %}
