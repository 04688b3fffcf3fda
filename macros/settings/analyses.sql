{% macro riv_read_analyses() %}
    {% set given, analyses = riv_var("analyses"), [] %}
    {% set given = [given] if given is mapping else given %}
    {% do riv_expect(
        riv_is_list(given) and given,
        "riv_analyses",
        given,
        "a list such as [{name: retention, outcome: active_days, drivers: [spam_seen, clicks]}]",
    ) %}
    {% for entry in given %}
        {% set analysis = riv_read_analysis("riv_analyses[" ~ loop.index0 ~ "]", entry) %}
        {% do riv_expect(
            analysis.name not in analyses | map(attribute="name"),
            "riv_analyses[" ~ loop.index0 ~ "].name",
            analysis.name,
            "different from every other analysis's name",
        ) %}
        {% do analyses.append(analysis) %}
    {% endfor %}
    {{ return(analyses) }}
{% endmacro %}


{% macro riv_read_analysis(setting, entry) %}
    {% do riv_expect_keys(
        setting,
        entry,
        ["name", "outcome", "drivers", "covariates", "where", "l0_loss"],
    ) %}
    {% do riv_expect(
        riv_is_name(entry.name),
        setting ~ ".name",
        entry.name,
        "a name for the analysis",
    ) %}
    {% set setting = "riv_analyses." ~ entry.name %}
    {% do riv_expect(
        riv_is_name(entry.outcome),
        setting ~ ".outcome",
        entry.outcome,
        "one metric's name",
    ) %}
    {% do riv_expect(
        entry.drivers,
        setting ~ ".drivers",
        entry.drivers,
        "a list of one or more metrics",
    ) %}
    {% do riv_expect(
        entry.get("where") is none or entry.where is string,
        setting ~ ".where",
        entry.where,
        "a SQL condition in quotes",
    ) %}
    {% do riv_expect_choice(
        setting ~ ".l0_loss",
        entry.l0_loss or "unbiased",
        ["unbiased", "split_arm"],
    ) %}
    {% set analysis = {
        "name": entry.name | string,
        "outcome": entry.outcome | string,
        "drivers": riv_read_names(setting ~ ".drivers", entry.drivers),
        "covariates": riv_read_names(setting ~ ".covariates", entry.covariates or []),
        "where": entry.where or none,
        "l0_loss": entry.l0_loss or "unbiased",
    } %}
    {% set metrics = [analysis.outcome] + analysis.drivers + analysis.covariates %}
    {% for metric in metrics if metrics.count(metric) > 1 %}
        {% do riv_fail(
            setting
            ~ " lists '"
            ~ metric
            ~ "' twice. A metric is the outcome, a driver or a covariate, once."
        ) %}
    {% endfor %}
    {% set count = analysis.drivers | length %}
    {% if count > riv_max_drivers() %}
        {% do riv_fail(
            setting
            ~ " has "
            ~ count
            ~ " drivers; the limit is "
            ~ riv_max_drivers()
            ~ ". Drop or combine some."
        ) %}
    {% endif %}
    {{ return(dict(analysis, metrics=metrics)) }}
{% endmacro %}


{# The library's own limit, here so that the refusal comes before the heavy queries. #}
{% macro riv_max_drivers() %} {{ return(64) }} {% endmacro %}


{% macro riv_read_names(setting, given) %}
    {% set names = given if riv_is_list(given) else [given] %}
    {% for name in names %}
        {% do riv_expect(riv_is_name(name), setting, given, "a list of metrics' names") %}
    {% endfor %}
    {{ return(names | map("string") | list) }}
{% endmacro %}


{# Adds {scenario: {driver: change}} to each analysis. #}
{% macro riv_add_scenarios(analyses) %}
    {% set given, by_name = riv_var("scenarios", []), {} %}
    {% do riv_expect(
        riv_is_list(given),
        "riv_scenarios",
        given,
        "a list of {name, analysis, changes}",
    ) %}
    {% for analysis in analyses %}
        {% do analysis.update(scenarios={}) %} {% do by_name.update({analysis.name: analysis}) %}
    {% endfor %}
    {% for entry in given %}
        {% set setting = "riv_scenarios[" ~ loop.index0 ~ "]" %}
        {% do riv_expect_keys(setting, entry, ["name", "analysis", "changes"]) %}
        {% do riv_expect_choice(setting ~ ".analysis", entry.analysis | string or none, by_name) %}
        {% set analysis = by_name[entry.analysis | string] %}
        {% do riv_expect(
            riv_is_name(entry.name) and entry.name | string not in analysis.scenarios,
            setting ~ ".name",
            entry.name,
            "a name that no other scenario of its analysis has",
        ) %}
        {% do riv_expect_keys(setting ~ ".changes", entry.changes or none, analysis.drivers) %}
        {% set changes = {} %}
        {% for driver, change in entry.changes.items() %}
            {% do changes.update({driver: riv_read_number(change)}) %}
            {% do riv_expect(
                riv_is_number(changes[driver]),
                setting ~ ".changes." ~ driver,
                change,
                "a number, such as -0.5",
            ) %}
        {% endfor %}
        {% do analysis.scenarios.update({entry.name | string: changes}) %}
    {% endfor %}
{% endmacro %}
