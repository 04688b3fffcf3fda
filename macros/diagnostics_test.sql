{# The diagnostics with this status, but for those that riv_diagnostics_ignore lists. #}
{% test riv_no_diagnostic_has(model, status) %}
    {{ config(severity=var("riv_diagnostics_severity", "warn")) }}
    {% set ignored = var("riv_diagnostics_ignore", none) or [] %}

    select *
    from {{ model }}
    where
        status = {{ regularized_iv.riv_literal(status) }}
        {% for name in ([ignored] if ignored is string else ignored) %}
            and diagnostic <> {{ regularized_iv.riv_literal(name) }}
        {% endfor %}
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
