{% macro riv_is_list(value) %}
    {{
        return(
            value is defined
            and value is sequence
            and value is not string
            and value is not mapping
        )
    }}
{% endmacro %}


{% macro riv_is_name(value) %}
    {{ return((value is string and value != "") or value is integer) }}
{% endmacro %}


{% macro riv_is_number(value) %}
    {{ return((value is integer or value is float) and value | abs < 1e300) }}
{% endmacro %}


{# YAML reads 1e-5 as text, and so does a var that is rendered. Other text stays as it is. #}
{% macro riv_read_number(value) %}
    {{ return(value | float(value) if value is string else value) }}
{% endmacro %}
