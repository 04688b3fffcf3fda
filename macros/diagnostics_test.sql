{# The diagnostics with this status, but for those that are ignored. #}
{% test riv_no_diagnostic_has(model, status) %}
    {{ config(severity=var("riv_diagnostics_severity", "warn")) }}

    select *
    from {{ model }}
    where
        status = {{ regularized_iv.riv_literal(status) }}
        and not {{ regularized_iv.riv_is_listed_diagnostic("ignore") }}
{% endtest %}

{# Those that a project has said must pass. They are errors, whatever the severity of the rest. #}
{% test riv_required_diagnostics_pass(model) %}
    {{ config(severity="error") }}

    select *
    from {{ model }}
    where
        status in ('warn', 'fail')
        and {{ regularized_iv.riv_is_listed_diagnostic("fail_on") }}
        and not {{ regularized_iv.riv_is_listed_diagnostic("ignore") }}
{% endtest %}

{# Coefficients whose figures contradict each other or their status. #}
{% test riv_coefficients_agree(model) %}
    select *
    from {{ model }}
    where
        (status = 'not_identified') <> (estimate is null)
        or (estimate is null) <> (p_value is null)
        or (status = 'ok' and (ci_lower is null or ci_upper is null))
        or ci_lower > ci_upper
        or std_error < 0
        or p_value not between 0
        and 1
{% endtest %}
