{# The definition of every metric that an analysis needs, the parts of ratios included.
   `available` names the columns of riv_outcomes, or the metrics of a summary table. #}
{% macro riv_read_metrics(analyses, inputs, available) %}
    {% set given, metrics = riv_var("metrics", {}), {} %}
    {% do riv_expect(
        given is mapping,
        "riv_metrics",
        given,
        "a mapping from each metric's name to its definition",
    ) %}
    {% set defined = {} %}
    {% for name, entry in given.items() %}
        {% set metric = riv_read_metric(name | string, entry or {}, inputs, available) %}
        {% if metric.aggregate == "mean" %}
            {% set total, rows = name ~ " (total)", name ~ " (rows)" %}
            {% do defined.update(
                {
                    total: dict(metric, aggregate="sum"),
                    rows: dict(metric, aggregate="rows"),
                }
            ) %}
        {% endif %}
        {% do defined.update(
            {
                name
                | string: (
                    {"ratio": [total, rows]} if metric.aggregate == "mean" else metric
                )
            }
        ) %}
    {% endfor %}
    {% for analysis in analyses %}
        {% set setting, bases, seen = "riv_analyses." ~ analysis.name, {}, {} %}
        {% do riv_add_candidates(analysis, defined, inputs, available) %}
        {% for name in analysis.metrics + analysis.bucketed %}
            {% set metric = riv_find_metric(setting, name, defined, inputs, available) %}
            {% if seen.setdefault(metric | string, name) != name %}
                {% do riv_fail(
                    setting
                    ~ " lists '"
                    ~ seen[metric | string]
                    ~ "' and '"
                    ~ name
                    ~ "', which are the same metric. Remove one."
                ) %}
            {% endif %}
            {% do metrics.update({name: metric}) %}
            {% set own = (
                [name ~ " (numerator)", name ~ " (denominator)"]
                if metric.ratio and name in analysis.bucketed
                else none
            ) %}
            {% do bases.update({name: own or metric.ratio or [name]}) %}
            {% for part in metric.ratio or [] %}
                {% set found = riv_find_metric(
                    "riv_metrics." ~ name ~ ".ratio", part, defined, inputs, available
                ) %}
                {# A bucketed ratio has parts of its own, so that both can cover the same units. #}
                {% do metrics.update(
                    {own[loop.index0]: dict(found, partner=own[1 - loop.index0])}
                    if own
                    else {part: found}
                ) %}
                {% do riv_expect(
                    not found.ratio,
                    "riv_metrics." ~ name ~ ".ratio",
                    metric.ratio,
                    "two metrics that are not ratios themselves",
                ) %}
            {% endfor %}
            {% for part in bases[name] if name in analysis.covariates and metrics[part].window %}
                {% do riv_expect(
                    metrics[part].window[1] <= 0,
                    "riv_metrics." ~ part ~ ".window_days",
                    metrics[part].window,
                    "over by day 0, such as [-28, 0], since "
                    ~ setting
                    ~ " uses it as a covariate",
                ) %}
            {% endfor %}
        {% endfor %}
        {% do analysis.update(bases=bases) %}
    {% endfor %}
    {% do riv_check_limit("riv_analyses", metrics, "metrics") %}
    {{ return(metrics) }}
{% endmacro %}


{% macro riv_find_metric(setting, name, defined, inputs, available) %}
    {% set match = riv_match(name, defined) %}
    {{
        return(
            defined[match]
            if match is not none
            else riv_plain_metric(setting, name, inputs, available, defined | list)
        )
    }}
{% endmacro %}


{# An empty summary table names no metrics, and gives empty results rather than an error. #}
{% macro riv_plain_metric(setting, name, inputs, available, also_valid=[]) %}
    {% set match = riv_match(name, available) if available or inputs.assignments else name %}
    {% set facts = riv_fact_columns(inputs) %}
    {% if match is none and riv_match(name, facts) is not none %}
        {{ return(riv_read_event_metric("riv_metrics." ~ name, name, {}, inputs)) }}
    {% elif match is none %}
        {% do riv_fail(
            setting
            ~ " names the unknown metric '"
            ~ name
            ~ "'. Valid metrics: "
            ~ riv_list_names((also_valid + available + facts) | unique(true) | sort)
            ~ "."
        ) %}
    {% elif inputs.outcomes %}
        {% do riv_check_role(
            "outcomes",
            inputs.outcomes.relation,
            inputs.outcomes.all_columns[match],
            "number",
        ) %}
    {% endif %}
    {{ return({"column": match}) }}
{% endmacro %}


{% macro riv_read_metric(name, entry, inputs, available) %}
    {% set setting = "riv_metrics." ~ name %}
    {% do riv_expect_keys(
        setting,
        entry,
        [
            "event",
            "aggregate",
            "window_days",
            "dated",
            "cap",
            "at_most",
            "column",
            "ratio",
        ],
    ) %}
    {% if "ratio" in entry %} {{ return(riv_read_ratio(setting, entry, inputs)) }} {% endif %}
    {% if entry | select("in", ["event", "aggregate", "window_days", "dated"]) | list %}
        {% set metric = riv_read_event_metric(setting, name, entry, inputs) %}
    {% else %} {% set metric = riv_plain_metric(setting, entry.column or name, inputs, available) %}
    {% endif %}
    {% for key in ["cap", "at_most"] if entry.get(key) is not none %}
        {% do metric.update(riv_read_cap(setting ~ "." ~ key, key, entry[key], metric, inputs)) %}
    {% endfor %}
    {{ return(metric) }}
{% endmacro %}


{# `at_most` is an absolute cap that the user plainly means, however many values it lowers. #}
{% macro riv_read_cap(setting, key, given, metric, inputs) %}
    {% do riv_expect(
        inputs.assignments, setting, given, "left out: a cap needs unit-level input"
    ) %}
    {% do riv_expect(
        metric.aggregate != "mean",
        setting,
        given,
        "left out: a mean is the arm's, not a unit's. Cap a sum, and take a ratio",
    ) %}
    {% do riv_expect(
        "cap" not in metric and "quantile" not in metric,
        setting,
        given,
        "left out where there is a cap",
    ) %}
    {% set cap = riv_read_number(given) %}
    {% set percentile = key == "cap" and modules.re.fullmatch(
        "[pP]([1-9]\\d?(\\.\\d+)?|100)", given | string
    ) %}
    {% do riv_expect(
        percentile or riv_is_number(cap),
        setting,
        given,
        "a number" ~ (", or a percentile such as p99 or p99.9" if key == "cap" else ""),
    ) %}
    {{
        return(
            {"quantile": percentile[1] | float / 100}
            if percentile
            else {"cap": cap, "is_cap_checked": key == "cap"}
        )
    }}
{% endmacro %}


{% macro riv_read_ratio(setting, entry, inputs) %}
    {% do riv_expect_keys(setting ~ ", a ratio,", entry, ["ratio"]) %}
    {% set parts = riv_read_names(setting ~ ".ratio", entry.ratio) %}
    {% do riv_expect(
        parts | length == 2 and parts[0] != parts[1],
        setting ~ ".ratio",
        entry.ratio,
        "[numerator, denominator]",
    ) %}
    {% if inputs.effect_estimates %}
        {% do riv_fail(
            setting
            ~ " is a ratio of arms' means, which riv_effect_estimates lacks. Give the ratio's effect as a metric of its own."
        ) %}
    {% elif inputs.summaries and not (
        inputs.summary_covariances or riv_var("noise_correlations")
    ) %}
        {% do riv_fail(
            setting
            ~ " is a ratio, whose variance needs the covariance of its parts. Set riv_summary_covariances or riv_noise_correlations."
        ) %}
    {% endif %}
    {{ return({"ratio": parts}) }}
{% endmacro %}


{% macro riv_available_metrics(inputs) %}
    {% if inputs.outcomes %}
        {% set keys = inputs.outcomes.columns.values() | map(attribute="name") | list %}
        {{ return(inputs.outcomes.all_columns | reject("in", keys) | list) }}
    {% endif %}
    {% for input in [inputs.summaries, inputs.effect_estimates] if input %}
        {% set query = (
            "select distinct "
            ~ riv_as_text(input.columns.metric.sql)
            ~ " as metric from "
            ~ input.relation
        ) %}
        {{ return(run_query(query) | map(attribute=0) | select | list) }}
    {% endfor %}
    {{ return([]) }}
{% endmacro %}
