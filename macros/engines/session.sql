{# Engine settings for the rest of this model's transaction. #}
{% macro riv_prepare_session(measured=[]) %}
    {% do adapter.dispatch("riv_prepare_session", "regularized_iv")(measured) %}
{% endmacro %}

{% macro default__riv_prepare_session(measured) %} {% endmacro %}

{% macro postgres__riv_prepare_session(measured) %}
    {# The planner takes joins on several keys to give one row, and picks loops that run for hours.
       Compiling hundreds of sums takes longer than running them. Some servers send 15 digits. #}
    {% set values = {"enable_nestloop": "off", "jit": "off", "extra_float_digits": 3} %}
    {# Parallel workers pass on each sum as a column, and a row has at most 1,664. #}
    {% if measured | length > 50 %}
        {% do values.update(max_parallel_workers_per_gather=0) %}
    {% endif %}
    {% do run_query("set local " ~ values.items() | map("join", " = ") | join("; set local ")) %}
{% endmacro %}
