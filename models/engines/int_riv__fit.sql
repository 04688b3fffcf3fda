{# The twin of the Python model, for engines that run no Python. Under `riv build` it holds a new
   fit and a record of what was fitted. Under dbt alone it keeps the last fit, and marks it as stale
   once the inputs differ from that record. #}
{{
    config(
        enabled=target.type != "duckdb",
        post_hook="drop table if exists {{ riv_beside(this, '__new') }}",
    )
}}
-- depends_on: {{ ref("riv_arm_stats").render() }}, {{ ref("riv_arm_covariances").render() }}
{# In the order of the arguments of fit_all. #}
{% set settings, counts, arm_roles, moments, correlations, tags = (
    ref("stg_riv__settings"),
    ref("int_riv__counts"),
    ref("int_riv__arm_roles"),
    ref("int_riv__moments"),
    ref("int_riv__correlations"),
    ref("int_riv__tags"),
) %}
{% set inputs = [
    settings,
    counts,
    arm_roles,
    ref("int_riv__histories"),
    ref("riv_periods"),
    moments,
    correlations,
    tags,
] %}
{% if riv_is_building() %}
    {% do riv_prepare_session() %}
    {% set new, previous = riv_request_fit(inputs), riv_previous_table(model) %}
    {% set record = riv_fit_record([settings, counts, arm_roles, moments, correlations, tags]) %}
    {% if new %}
        {{ riv_fit_rows(new) }}
        union all
        {{ riv_fit_rows("(" ~ record ~ ") as record") }}
    {% else %} {{ riv_kept_fit(previous, record) }}
    {% endif %}
{% else %} {{ riv_fit_rows(none) }}
{% endif %}
