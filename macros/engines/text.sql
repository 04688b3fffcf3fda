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
    select *
    from
        (
            values
                {%- for row in rows %}
                    (
                        {% for value in row %}
                            {{ riv_literal(value) if value is string else value }}{{ "," if not loop.last }}
                        {% endfor %}
                    ){{ "," if not loop.last }}
                {%- endfor %}
        ) as constants({{ columns | join(", ") }})
{% endmacro %}


{# A select of no rows, with one text column. #}
{% macro riv_no_rows(column) %}
    {{ return("select " ~ riv_as_text("null") ~ " as " ~ column ~ " where 1 = 0") }}
{% endmacro %}
