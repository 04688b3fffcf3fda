{# Checks that hold for every input form. Each is the post-hook of a small table. #}
{% macro riv_check_moments() %}
    {% if riv_is_building() %}
        {% set problems = {
            riv_not_finite("mean")
            ~ " or "
            ~ riv_not_finite(
                "covariance"
            ): "has NaN or infinity (replace it with NULL or a number)",
            "covariance < 0": "gives a ratio a negative variance, through an impossible correlation of its parts,",
        } %}
        {% do riv_fail_on_problems(
            "The input",
            problems,
            "metric_a = metric_b",
            ["metric_a", "experiment_id", "arm_id"],
        ) %}
    {% endif %}
{% endmacro %}


{% macro riv_check_counts() %}
    {% set settings = riv_settings() %}
    {% if riv_is_building() and settings.inputs.outcomes and not settings.missing_units %}
        {% set n_missing = "sum(case when reason = 'no_outcomes_row' then n_units else 0 end)" %}
        {% set query %}
            select
                {{ riv_as_text("cast(100e0 * " ~ n_missing ~ " / sum(n_units) as decimal(5, 1))") }}
                || '% of assigned units have no row in riv_outcomes. If no row means no activity, set '
                || 'riv_missing_units: zero. If their metrics are unknown, or not in yet, set riv_missing_units: exclude.'
            from {{ this }}
            where reason is null or reason in ('no_outcomes_row', 'missing_metric', 'changing_split')
            group by analysis
            having 100 * {{ n_missing }} > sum(n_units)
        {% endset %}
        {% do riv_fail_on_rows(query, undo=true) %}
    {% endif %}
{% endmacro %}


{% macro riv_check_arm_roles() %}
    {% if riv_is_building() %}
        {% set query %}
            select
                'Experiment ' || experiment_id || ' has several controls, such as ' || min(arm_id) || ' and '
                || max(arm_id) || '. Mark one with is_control in riv_arms.' as message
            from {{ this }}
            where is_control
            group by experiment_id
            having min(arm_id) <> max(arm_id)
        {% endset %}
        {% do riv_fail_on_rows(query, undo=true) %}
    {% endif %}
{% endmacro %}


{% macro riv_check_planned_arms() %}
    {% if riv_is_building() %}
        {% set query %}
            select
                'riv_arms has ' || case when count(*) > 1 then 'conflicting rows' else 'an impossible planned_share' end
                || ' for experiment ' || experiment_id || ', arm ' || arm_id || '.' as message
            from {{ this }}
            where experiment_id is not null and arm_id is not null
            group by experiment_id, arm_id
            having count(*) > 1 or min(planned_share) < 0 or {{ riv_not_finite("min(planned_share)") }}
        {% endset %}
        {% do riv_fail_on_rows(query, undo=true) %}
    {% endif %}
{% endmacro %}
