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
        {% do defined.update(
            {name | string: riv_read_metric(name, entry or {}, inputs, available)}
        ) %}
    {% endfor %}
    {% for analysis in analyses %}
        {% set setting, bases, seen = "riv_analyses." ~ analysis.name, {}, {} %}
        {% for name in analysis.metrics %}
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
            {% do bases.update({name: metric.ratio or [name]}) %}
            {% for part in metric.ratio or [] %}
                {% do metrics.update(
                    {
                        part: riv_find_metric(
                            "riv_metrics." ~ name ~ ".ratio",
                            part,
                            defined,
                            inputs,
                            available,
                        )
                    }
                ) %}
                {% do riv_expect(
                    not metrics[part].ratio,
                    "riv_metrics." ~ name ~ ".ratio",
                    metric.ratio,
                    "two metrics that are not ratios themselves",
                ) %}
            {% endfor %}
            {% for part in bases[name] if name in analysis.covariates and metrics[part].event %}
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
    {% if match is none %}
        {% do riv_fail(
            setting
            ~ " names the unknown metric '"
            ~ name
            ~ "'. Valid metrics: "
            ~ riv_list_names((also_valid + available) | unique(true) | sort)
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
        ["event", "aggregate", "window_days", "cap", "column", "ratio"],
    ) %}
    {% if "ratio" in entry %} {{ return(riv_read_ratio(setting, entry, inputs)) }} {% endif %}
    {% if "event" in entry or "aggregate" in entry or "window_days" in entry %}
        {% set metric = riv_read_event_metric(setting, entry, inputs) %}
    {% else %} {% set metric = riv_plain_metric(setting, entry.column or name, inputs, available) %}
    {% endif %}
    {% if entry.get("cap") is not none %}
        {% do riv_expect(
            inputs.assignments,
            setting ~ ".cap",
            entry.cap,
            "left out: a cap needs unit-level input",
        ) %}
        {% set cap = riv_read_number(entry.cap) %}
        {% set percentile = modules.re.fullmatch(
            "[pP]([1-9]\\d?(\\.\\d+)?|100)", entry.cap | string
        ) %}
        {% do riv_expect(
            percentile or riv_is_number(cap),
            setting ~ ".cap",
            entry.cap,
            "a number, or a percentile such as p99 or p99.9",
        ) %}
        {% do metric.update(
            {"quantile": percentile[1] | float / 100} if percentile else {"cap": cap}
        ) %}
    {% endif %}
    {{ return(metric) }}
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


{# A table of pairs may cover more metrics than the summaries, or fewer. Both at once is a
   misspelling, whose rows would be dropped in silence. #}
{% macro riv_check_pair_names(settings, available) %}
    {% set needed = (
        settings.metrics.values() | selectattr("column") | map(attribute="column") | list
    ) %}
    {% for name in ["summary_covariances", "noise_correlations"] if name in settings.inputs and available %}
        {% set input = settings.inputs[name] %}
        {% set query %}
            select {{ riv_as_text(input.columns.metric_a.sql) }} as metric from {{ input.relation }}
            union
            select {{ riv_as_text(input.columns.metric_b.sql) }} from {{ input.relation }}
        {% endset %}
        {% set named = run_query(query) | map(attribute=0) | select | sort %}
        {% set unknown, absent = (
            named | reject("in", available) | list,
            needed | reject("in", named) | list,
        ) %}
        {% if unknown and absent %}
            {% do riv_fail(
                "riv_"
                ~ name
                ~ " names the unknown metric '"
                ~ unknown[0]
                ~ "', and has no row for '"
                ~ absent[0]
                ~ "'. Valid metrics: "
                ~ riv_list_names(available | sort)
                ~ "."
            ) %}
        {% endif %}
    {% endfor %}
{% endmacro %}
