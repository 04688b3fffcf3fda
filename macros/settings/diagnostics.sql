{# (setting, analysis, diagnostic) for each name under `ignore` or `fail_on`. The analysis is none for
   the project's own list, riv_diagnostics_ignore or riv_diagnostics_fail_on. #}
{% macro riv_listed_diagnostics(key) %}
    {% set found, analyses = [], regularized_iv.riv_var("analyses", []) %}
    {% set lists = [("riv_diagnostics_" ~ key, none, var("riv_diagnostics_" ~ key, none))] %}
    {% for analysis in ([analyses] if analyses is mapping else analyses) if analysis is mapping %}
        {% do lists.append(
            ("riv_analyses." ~ analysis.name ~ "." ~ key, analysis.name, analysis.get(key))
        ) %}
    {% endfor %}
    {% for setting, analysis, names in lists if names %}
        {% for name in (names if regularized_iv.riv_is_list(names) else [names]) %}
            {% do found.append((setting, analysis, name)) %}
        {% endfor %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{# Whether a row of riv_diagnostics is among them. #}
{% macro riv_is_listed_diagnostic(key) %}
    (
        1 = 0
        {% for _, analysis, name in regularized_iv.riv_listed_diagnostics(key) %}
            or diagnostic = {{ regularized_iv.riv_literal(name) }}
            {% if analysis is not none %}
                and analysis = {{ regularized_iv.riv_literal(analysis) }}
            {% endif %}
        {% endfor %}
    )
{% endmacro %}


{# A misspelt name under `fail_on` would never fail. #}
{% macro riv_check_required_diagnostics() %}
    {% for setting, _, name in riv_listed_diagnostics("fail_on") %}
        {% do riv_expect_choice(setting, name, riv_diagnostic_names()) %}
    {% endfor %}
{% endmacro %}


{# Those that can warn or fail in a dbt run. #}
{% macro riv_diagnostic_names() %}
    {% set names %}
        all_zero_metrics, chosen_drivers, collinear_drivers, covariate_adjustment, covariate_balance, curvature, cycle,
        differential_attrition, direct_effects, drift, effective_experiments, event_period, identification,
        implausible_spread, incomplete_arms, influential_experiment, join_coverage, listed_arms, multiple_arms, noise_sensitivity,
        outcome_timing, overstated_noise, rare_events, sample_ratio_mismatch, sampled_run, set_aside, shared_controls, singular_noise,
        stale_results, tsls_bias, two_answers, uncertain_driver, unequal_counts, unknown_controls, unknown_noise
    {% endset %}
    {{ return(names.replace(",", " ").split()) }}
{% endmacro %}
