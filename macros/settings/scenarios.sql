{# Adds {scenario: {metric: change}} to each analysis. #}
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
        {% set changes = riv_read_changes(
            setting ~ ".changes", entry.changes, analysis, analyses
        ) %}
        {% do analysis.scenarios.update({entry.name | string: changes}) %}
    {% endfor %}
{% endmacro %}


{# A percentage stays text. regularized_iv/scenarios.py reads it by the same pattern. #}
{% macro riv_read_changes(setting, given, analysis, analyses) %}
    {% set sources, changes = riv_sources_of(analysis.outcome, analyses), {} %}
    {% do riv_expect(
        given is mapping and given,
        setting,
        given,
        "a mapping with keys from: " ~ riv_list_names(sources),
    ) %}
    {% for metric, change in given.items() %}
        {% if metric | string not in sources %}
            {% do riv_fail(
                setting
                ~ " names '"
                ~ metric
                ~ "', but no chain of analyses leads from it to "
                ~ analysis.outcome
                ~ ". Choose from: "
                ~ riv_list_names(sources)
                ~ "."
            ) %}
        {% endif %}
        {% set pattern = " *[+-]?([0-9]{1,15}(\\.[0-9]*)?|\\.[0-9]+) *% *" %}
        {% do changes.update({metric | string: riv_read_number(change)}) %}
        {% do riv_expect(
            riv_is_number(riv_read_number(change))
            or modules.re.fullmatch(pattern, change | string),
            setting ~ "." ~ metric,
            change,
            "a number in the metric's units, such as -0.5, or a percentage, such as '-50%'",
        ) %}
    {% endfor %}
    {{ return(changes) }}
{% endmacro %}


{# The metrics that reach the outcome, if the candidates on the way are chosen. #}
{% macro riv_sources_of(outcome, analyses) %}
    {% set found, pending = {outcome: true}, analyses | list %}
    {% for _ in analyses %}
        {% for analysis in pending | selectattr("outcome", "in", found) | list %}
            {% do found.update(found.fromkeys(analysis.drivers + analysis.candidates)) %}
            {% do pending.remove(analysis) %}
        {% endfor %}
    {% endfor %}
    {{ return((found | list)[1:]) }}
{% endmacro %}
