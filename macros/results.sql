{# A result table: its rows of the fit, cast to the columns that its YAML lists. #}
{% macro riv_result_table() %}
    {% set fit = ref("int_riv__fit") %}
    {% if model.name == "riv_coefficients" %}
        {# A Python model cannot fail without a traceback, so it returns its error as a row. #}
        {% if riv_is_building() %}
            {% do riv_fail_on_rows(
                "select text_message from "
                ~ fit.render()
                ~ " where result_table = 'error'"
            ) %}
        {% endif %}
    {% else %}
    -- depends_on: {{ ref("riv_coefficients").render() }}
    {% endif %}
    select
        {% for name, column in (model.columns or {}).items() %}
            {% if column.data_type == "string" %} {{ riv_as_text("text_" ~ name) }}
            {% else %} cast({{ name }} as {{ column.data_type }})
            {% endif %} as {{ name }}{{ "," if not loop.last }}
        {% endfor %}
    from {{ fit }}
    where result_table = '{{ model.name }}'
{% endmacro %}
