{% macro riv_array(items) %}
    {{ return(adapter.dispatch("riv_array", "regularized_iv")(items | join(",\n"))) }}
{% endmacro %}

{% macro default__riv_array(items) %} {{ return("array[" ~ items ~ "]") }} {% endmacro %}

{% macro spark__riv_array(items) %} {{ return("array(" ~ items ~ ")") }} {% endmacro %}


{# The item at a position counted from 1. #}
{% macro riv_item(array, position) %}
    {{ return(adapter.dispatch("riv_item", "regularized_iv")(array, position)) }}
{% endmacro %}

{% macro default__riv_item(array, position) %}
    {{ return(array ~ "[" ~ position ~ "]") }}
{% endmacro %}

{% macro spark__riv_item(array, position) %}
    {{ return("element_at(" ~ array ~ ", " ~ position ~ ")") }}
{% endmacro %}


{# The type of an array of doubles. #}
{% macro riv_doubles() %}
    {{ return("array<double>" if target.type == "spark" else riv_double() ~ "[]") }}
{% endmacro %}
