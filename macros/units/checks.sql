{# Checks on unit-level data. Each is the post-hook of a small table, and reads only that table
   until it has found a fault. #}
{% macro riv_check_arm_limits() %}
    {% if riv_is_building() %}
        {% set limits, columns = riv_limits(), riv_settings().inputs.assignments.columns %}
        {% set advice = (
            " Check that its column '%s' names the arm and '%s' the experiment, or map the right ones in riv_columns."
            % (columns.arm_id.name, columns.experiment_id.name)
        ) %}
        {% set query %}
            select
                'riv_assignments has ' || {{ riv_as_text("count(*)") }} || ' arms, and up to '
                || {{ riv_as_text("max(arm_number)") }} || ' in one experiment. The limits are '
                || '{{ limits.arms }} and {{ limits.arms_in_an_experiment }}.' || {{ riv_literal(advice) }} as message
            from {{ this }}
            having count(*) > {{ limits.arms }} or max(case when has_ids then arm_number end) > {{ limits.arms_in_an_experiment }}
        {% endset %}
        {% do riv_fail_on_rows(query, undo=true) %}
    {% endif %}
{% endmacro %}


{% macro riv_check_repeated_outcomes() %}
    {% set settings = riv_settings() %}
    {% if not (
        riv_is_building()
        and settings.has_columns
        and run_query("select n_repeated_outcomes from " ~ this)[0][0]
    ) %}
        {{ return("") }}
    {% endif %}
    {% set keys = settings.outcome_keys %}
    {% set query %}
        select {{ riv_as_text("unit_id") }} as unit_id
        from (select distinct * from ({{ riv_outcome_rows(settings) }}) as outcomes) as outcomes
        where {{ keys | join(" is not null and ") }} is not null
        group by {{ keys | join(", ") }}
        having count(*) > 1
        order by 1
        limit 5
    {% endset %}
    {% set units = run_query(query) | map(attribute=0) | unique(true) | join(", ") %}
    {% if units %}
        {% do riv_undo_model() %}
        {% do riv_fail(
            "riv_outcomes has conflicting rows for the same unit, such as: "
            ~ units
            ~ ". Give each unit one row"
            ~ (
                " in each experiment."
                if settings.is_by_experiment
                else ", or add an experiment_id column (or map it in riv_columns.outcomes)."
            )
        ) %}
    {% endif %}
{% endmacro %}


{# 1 for a value that an absolute cap lowers, and -1 for any other but zero. A small whole cap on
   a whole value is plainly meant, as `cap: 1` on a count is. #}
{% macro riv_cap_vote(metric) %}
    case
        when
            {{ metric.id }} > {{ metric.cap }}
            {% if metric.cap in range(1, 32) %}
                and {{ metric.id }} <> floor({{ metric.id }})
            {% endif %}
        then 1
        when {{ metric.id }} <> 0
        then -1
    end
{% endmacro %}


{% macro riv_check_caps() %}
    {% for metric in riv_settings().measured if metric.is_cap_checked and riv_is_building() %}
        {% set percent = 100 * metric.cap if 0 < metric.cap < 1 else metric.cap %}
        {% set message = (
            "riv_metrics.%s has cap: %g, which lowers most of its non-zero values to %g. For a percentile, write cap: p%g. If you do mean it, write at_most: %g."
            % (
                metric.name,
                metric.cap,
                metric.cap,
                percent if 50 <= percent < 100 else 99,
                metric.cap,
            )
        ) %}
        {# A majority of a handful of values shows nothing. #}
        {% do riv_fail_on_rows(
            "select "
            ~ riv_literal(message)
            ~ " as message from "
            ~ this
            ~ " where pass= 1 having sum(vote_"
            ~ metric.id
            ~ ") >= 10",
            undo=true,
        ) %}
    {% endfor %}
{% endmacro %}
