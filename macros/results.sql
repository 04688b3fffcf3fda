{# A result table: its rows of the fit, cast to the columns that its YAML lists. #}
{% macro riv_result_table() %}
    select
        {% for name, column in (model.columns or {}).items() %}
            cast(
                {{ riv_stacked_name(column) }} as {{ column.data_type }}
            ) as {{ name }}{{ "," if not loop.last }}
        {% endfor %}
    from {{ ref("int_riv__fit") }}
    where result_table = '{{ model.name }}'
{% endmacro %}


{# A result column's name in int_riv__fit, where text has a prefix. #}
{% macro riv_stacked_name(column) %}
    {{ return(("text_" if riv_kind(column.data_type) == "text" else "") ~ column.name) }}
{% endmacro %}


{# A Python model cannot fail without a traceback, so it returns its error as a row. Failing on it
   in that model's own post-hook keeps the last fit, and makes `dbt retry` fit again. #}
{% macro riv_check_fit() %}
    {% if riv_is_building() %}
        {% do riv_fail_on_rows(
            "select text_message from " ~ this ~ " where result_table = 'error'"
        ) %}
    {% endif %}
{% endmacro %}
