{# Spells out an analysis's `candidates`, and adds `bucketed`: they and the metrics of `compare_to`,
   less those that it names in another role. A bucketed metric is averaged over the units that have
   it, and its covariances come from buckets of units. #}
{% macro riv_add_candidates(analysis, defined, inputs, available) %}
    {% set setting, taken, candidates = "riv_analyses." ~ analysis.name, {}, [] %}
    {% set numeric = riv_numeric_metrics(inputs, available) %}
    {% for name in analysis.metrics + analysis.except if name in analysis.metrics or name in numeric or name not in available %}
        {% do taken.update(
            {riv_find_metric(setting, name, defined, inputs, available) | string: name}
        ) %}
    {% endfor %}
    {% set outcome = riv_find_metric(setting, analysis.outcome, defined, inputs, available) %}
    {% set given = numeric if analysis.has_all_candidates else analysis.candidates %}
    {% for name in given if riv_match(name, analysis.by) is none %}
        {% set metric = riv_find_metric(
            setting ~ ".candidates", name, defined, inputs, available
        ) %}
        {# The outcome with another cap, or over some count, would explain it and tell nothing. #}
        {% set is_outcome = (
            outcome.column and metric.column == outcome.column
        ) or analysis.outcome in (metric.ratio or []) %}
        {% if metric | string not in taken and not (is_outcome and analysis.has_all_candidates) %}
            {% do taken.update({metric | string: name}) %} {% do candidates.append(name) %}
        {% endif %}
    {% endfor %}
    {% do riv_check_limit(setting, candidates, "candidates") %}
    {% do riv_expect(
        candidates or analysis.drivers or not available and not inputs.assignments,
        setting ~ ".candidates",
        "all" if analysis.has_all_candidates else analysis.candidates,
        "one or more numeric metrics besides the outcome, the covariates and those in `except`",
    ) %}

    {% set bucketed, rules = candidates + [], [] %}
    {% for name in analysis.compare_to %}
        {% set metric = riv_find_metric(
            setting ~ ".compare_to", name, defined, inputs, available
        ) %}
        {% set known = taken.setdefault(metric | string, name) %}
        {% do rules.append(known) %}
        {% if known not in analysis.metrics + bucketed %}
            {% do bucketed.append(known) %}
        {% endif %}
    {% endfor %}
    {% do analysis.update(
        candidates=candidates, compare_to=rules | unique(true) | list, bucketed=bucketed
    ) %}
{% endmacro %}


{# What `candidates: all` starts from. #}
{% macro riv_numeric_metrics(inputs, available) %}
    {% set names = riv_var("metrics", {}) | map("string") | list %}
    {% do names.extend([] if inputs.assignments else available) %}
    {% for input, columns in [(inputs.outcomes, available), (inputs.events, riv_fact_columns(inputs))] if input %}
        {% for name in columns if input.all_columns[name].kind in ["integer", "fractional", "boolean"] %}
            {% do names.append(name) %}
        {% endfor %}
    {% endfor %}
    {{ return(names | unique(true) | sort) }}
{% endmacro %}
