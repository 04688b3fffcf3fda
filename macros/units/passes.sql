{# The aggregations that int_riv__sums makes over the units. One serves every analysis, unless
   units lack metrics in so many ways that its groups would hold a few units each. Then each
   definition gets its own. A pass lists, in the order of its arrays:

   metrics      the ids of its metrics
   products     the products of two metrics that some analysis needs
   populations  each a list of ids; `reasons` names their columns
#}
{% macro riv_passes(settings, profile) %}
    {% set names, passes = settings.definitions | list, [] %}
    {% for group in names | batch(1 if (profile.n_null_patterns or 0) > 32 else names | length) %}
        {% set populations, products, reasons = [], {}, [] %}
        {% for name in group %}
            {% set definition = settings.definitions[name] %}
            {% for population in [definition.fit, definition.predict] if population not in populations %}
                {% do populations.append(population) %}
                {% do reasons.append("reason" ~ populations | length) %}
            {% endfor %}
            {% for a in definition.fit %}
                {% for b in definition.fit[loop.index0 :] %}
                    {% do products.update({a ~ " * " ~ b: true}) %}
                {% endfor %}
            {% endfor %}
        {% endfor %}
        {% do passes.append(
            {
                "definitions": group,
                "metrics": populations | sum(start=[]) | unique | list,
                "products": products | list,
                "populations": populations,
                "reasons": reasons,
            }
        ) %}
    {% endfor %}
    {{ return(passes) }}
{% endmacro %}


{# A row for the fit and one for the predictions of each definition, with its place in `reasons`. #}
{% macro riv_population_rows(settings, profile) %}
    {% set rows = [] %}
    {% for pass in riv_passes(settings, profile) %}
        {% set number = loop.index %}
        {% for name in pass.definitions %}
            {% for kind in ["fit", "predict"] %}
                {% set place = pass.populations.index(settings.definitions[name][kind]) + 1 %}
                {% do rows.append([rows | length + 1, name, kind, number, place]) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ riv_values(["population", "definition", "kind", "pass", "place"], rows) }}
{% endmacro %}
