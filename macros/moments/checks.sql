{# Checks on the data. Each is the post-hook of a small table, so none scans an input again. #}
{% macro riv_check_summaries() %}
    {% if riv_is_building() %}
        {% set input = "riv_summaries" if var("riv_summaries", none) else "riv_effect_estimates" %}
        {% set problems = {
            "experiment_id is null or arm_id is null": "has a row with no experiment_id or arm_id",
            riv_not_finite("mean")
            ~ " or "
            ~ riv_not_finite("variance")
            ~ " or "
            ~ riv_not_finite("n"): "has NaN or infinity",
            "is_conflict": "has conflicting rows (keep one, or date snapshots with as_of; a control's effect must be 0)",
            "n < 0 or n <> floor(n)": "has an n that is not a count of units",
            "variance < 0": "has a negative variance or standard error"
            ~ (
                ", or a control_std_error above std_error,"
                if input != "riv_summaries"
                else ""
            ),
        } %}
        {% do riv_fail_on_problems(
            input,
            problems,
            "metric is not null",
            ["metric", "experiment_id", "arm_id"],
        ) %}
    {% endif %}
{% endmacro %}


{% macro riv_check_pairs() %}
    {% if riv_is_building() %}
        {% set problems = {
            riv_not_finite("amount"): "has NaN or infinity",
            "is_conflict": "has conflicting rows",
        } %}
        {% do riv_fail_on_problems(
            "riv_summary_covariances",
            problems,
            "source = 'measured'",
            ["metric_a", "metric_b", "experiment_id", "arm_id"],
        ) %}
        {% do problems.update(
            {"abs(amount) > 1": "has an impossible correlation, outside -1 to 1,"}
        ) %}
        {% do riv_fail_on_problems(
            "riv_noise_correlations",
            problems,
            "source = 'supplied'",
            ["metric_a", "metric_b"],
        ) %}
    {% endif %}
{% endmacro %}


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


{# Stops at a row of this model, among `rows`, that meets a condition in `problems`. #}
{% macro riv_fail_on_problems(subject, problems, rows, columns) %}
    {% set query %}
        select
            case
                {% for condition, text in problems.items() %} when {{ condition }} then {{ riv_literal(subject ~ " " ~ text) }} {% endfor %}
            end
            {% for column in columns %}
                || '{{ " for" if loop.first else "," }} {{ column.split("_")[0] }} ' || coalesce({{ column }}, 'NULL')
            {% endfor %}
            || '.' as message
        from {{ this }}
        where {{ rows }} and ({{ problems | join(" or ") }})
    {% endset %}
    {% do riv_fail_on_rows(query, undo=true) %}
{% endmacro %}


{% macro riv_check_counts() %}
    {% set settings = riv_settings() %}
    {% if riv_is_building() %}
        {% set query %}
            select
                'Experiment ' || experiment_id || ' has several controls, such as ' || min(arm_id) || ' and '
                || max(arm_id) || '. Mark one with is_control in riv_arms.' as message
            from {{ this }}
            where is_control and is_kept
            group by experiment_id
            having min(arm_id) <> max(arm_id)
            {% if settings.inputs.arms %}
                union all
                select
                    'riv_arms has ' || case when count(*) > 1 then 'conflicting rows' else 'an impossible planned_share' end
                    || ' for experiment ' || experiment_id || ', arm ' || arm_id || '.'
                from ({{ riv_arm_rows(settings.inputs.arms) }}) as arms
                where experiment_id is not null and arm_id is not null
                group by experiment_id, arm_id
                having count(*) > 1 or min(planned_share) < 0 or {{ riv_not_finite("min(planned_share)") }}
            {% endif %}
            {% if settings.inputs.outcomes and not settings.missing_units %}
                {% set n_missing = "sum(case when reason = 'no_outcomes_row' then n_units else 0 end)" %}
                union all
                select
                    {{ riv_as_text("cast(100e0 * " ~ n_missing ~ " / sum(n_units) as decimal(5, 1))") }}
                    || '% of assigned units have no row in riv_outcomes. If no row means no activity, set '
                    || 'riv_missing_units: zero. To leave those units out, set riv_missing_units: exclude.'
                from {{ this }}
                where is_kept and (reason is null or reason in ('no_outcomes_row', 'missing_metric'))
                group by analysis
                having 100 * {{ n_missing }} > sum(n_units)
            {% endif %}
        {% endset %}
        {% do riv_fail_on_rows(query, undo=true) %}
    {% endif %}
{% endmacro %}


{# A cumulative metric's covariance grows as a test runs, so an old one understates the noise. #}
{% macro riv_check_snapshots(settings) %}
    {% set stats, pairs = settings.inputs.summaries, settings.inputs.summary_covariances %}
    {% for input in [stats, pairs] if not (input and input.columns.as_of and input.columns.as_of.kind in ["date", "timestamp"]) %}
        {{ return(none) }}
    {% endfor %}
    {% set query %}
        select
            'riv_summary_covariances has an older as_of than riv_summaries for experiment '
            || stats.experiment_id || '. Export both from the same snapshot.' as message
        from ({{ riv_last_snapshots(stats, "metric") }}) as stats
        inner join ({{ riv_metric_sources(settings) }}) as sources on stats.metric = sources.source_name
        inner join ({{ riv_last_snapshots(pairs, "metric_a") }}) as pairs on stats.experiment_id = pairs.experiment_id
        group by stats.experiment_id
        having min(stats.as_of) - max(pairs.as_of) > {{ riv_days(1) }}
    {% endset %}
    {% do riv_fail_on_rows(query) %}
{% endmacro %}


{% macro riv_last_snapshots(input, metric) %}
    select
        {{ riv_as_text(input.columns.experiment_id.sql) }} as experiment_id,
        {{ riv_as_text(input.columns[metric].sql) }} as metric,
        max({{ riv_micros(input.columns.as_of) }}) as as_of
    from {{ input.relation }}
    group by 1, 2
{% endmacro %}
