{# The layout of riv_stored_moments. A release that changes it must still read older ones. #}
{% macro riv_format_version() %} {{ return(1) }} {% endmacro %}


{# What one scan of the units must compute for all analyses.

   metrics      every metric but ratios, in the order of the stored arrays
   populations  each set of metrics that a unit must have in full: one for each analysis's
                fit and one, without the outcome, for its predictions
   pairs        the products that some population needs
   fingerprint  changes with any setting that changes the moments, and with no other
#}
{% macro riv_plan(settings) %}
    {% set names, metrics, populations, pairs = [], [], [], {} %}
    {% for name, metric in settings.metrics | dictsort(true) if not metric.ratio %}
        {% do names.append(name) %} {% do metrics.append(dict(metric, name=name)) %}
    {% endfor %}
    {% for analysis in settings.analyses %}
        {% do analysis.update(populations={}) %}
        {% for purpose, wanted in {
            "fit": analysis.metrics,
            "predict": analysis.metrics[1:],
        }.items() %}
            {% set members = [] %}
            {% for name in wanted %}
                {% for base in analysis.bases[name] %}
                    {% do members.append(names.index(base) + 1) %}
                {% endfor %}
            {% endfor %}
            {% set members = members | unique | sort %}
            {% do analysis.populations.update({purpose: members}) %}
            {% if members not in populations %} {% do populations.append(members) %} {% endif %}
        {% endfor %}
        {% for a in analysis.populations.fit %}
            {% for b in analysis.populations.fit if a <= b %}
                {% do pairs.update({(a, b): true}) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {% set plan = {
        "metrics": metrics,
        "populations": populations | sort,
        "pairs": pairs | sort,
        "fills_zeros": settings.missing_units == "zero",
    } %}
    {% set sources = [] %}
    {% for name in ["assignments", "outcomes", "events"] if name in settings.inputs %}
        {% set input = settings.inputs[name] %}
        {% do sources.append(
            [
                input.relation,
                input.columns | list,
                input.columns.values() | map(attribute="name") | list,
            ]
        ) %}
    {% endfor %}
    {{ return(dict(plan, fingerprint=local_md5(tojson([plan, sources], sort_keys=true)))) }}
{% endmacro %}


{# A unit's state says, in two bits for each population, why it is left out of it. States are
   packed into as few integers as hold them, since each column of a `group by` costs time. #}
{% macro riv_reasons() %}
    {{ return({"no_outcomes_row": 1, "immature": 2, "missing_metric": 3}) }}
{% endmacro %}


{# Where a population's two bits are: (which integer, from which bit). #}
{% macro riv_state_place(plan, population) %}
    {% set index = plan.populations.index(population) %}
    {{ return((index // 30 + 1, 2 * (index % 30))) }}
{% endmacro %}


{# riv_stored_moments as the last run left it; none if all is to be reduced anew. #}
{% macro riv_previous_moments() %}
    {% set node = graph.nodes["model.regularized_iv.riv_stored_moments"] %}
    {{ return(none if should_full_refresh() else riv_previous_table(node)) }}
{% endmacro %}


{# The code that a row of riv_stored_moments has for a population. #}
{% macro riv_stored_code(plan, population) %}
    {% set word, shift = riv_state_place(plan, population) %}
    {{ return(riv_two_bits(riv_item("states", word), shift)) }}
{% endmacro %}
