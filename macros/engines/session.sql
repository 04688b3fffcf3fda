{# Engine settings for the rest of this model's transaction. `plan` is from riv_plan. #}
{% macro riv_prepare_session(plan=none) %}
    {% do adapter.dispatch("riv_prepare_session", "regularized_iv")(plan) %}
{% endmacro %}

{% macro default__riv_prepare_session(plan) %} {% endmacro %}

{% macro postgres__riv_prepare_session(plan) %}
    {# The planner takes joins on several keys to give one row, and picks loops that run for hours.
       Compiling hundreds of sums takes longer than running them. Some servers send 15 digits. #}
    {% set values = {"enable_nestloop": "off", "jit": "off", "extra_float_digits": 3} %}
    {# Parallel workers pass on each sum as a column, and a row has at most 1,664. #}
    {% if plan and plan.pairs | length + 2 * plan.metrics | length > 1600 %}
        {% do values.update(max_parallel_workers_per_gather=0) %}
    {% endif %}
    {% for name, value in values.items() %}
        {% do run_query("set local " ~ name ~ " = " ~ value) %}
    {% endfor %}
{% endmacro %}
