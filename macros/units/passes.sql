{# The aggregations that int_riv__sums makes over the units. One serves every analysis, unless
   units lack metrics in so many ways that its groups would hold a few units each. Then each
   definition gets its own. A pass splits the units `by` one attribute at most. It lists, in the order of its arrays:

   metrics      the ids of its metrics
   products     the pairs of metrics that some analysis needs, as places in `metrics`
   populations  each a list of ids; `reasons` names their columns

   Passes of one `shape` have arrays of the same lengths, and the same pairs.
#}
{% macro riv_passes(settings, profile) %}
    {% set groups, passes = {}, [] %}
    {% set first_by = (
        settings.definitions.values()
        | selectattr("by")
        | map(attribute="by")
        | first
        | default(none)
    ) %}
    {% for name, definition in settings.definitions.items() %}
        {% set key = (
            (name, definition.by or none)
            if (profile.n_null_patterns or 0) > 32
            else (none, definition.by or first_by)
        ) %}
        {% do groups.setdefault(key, []).append(name) %}
    {% endfor %}
    {% for (_, by), group in groups.items() %}
        {% set metrics, populations, products, reasons = {}, [], {}, [] %}
        {% for name in group %}
            {% set definition = settings.definitions[name] %}
            {% for population in [definition.needs.fit, definition.needs.predict] if population not in populations %}
                {% do populations.append(population) %}
                {% do reasons.append("reason" ~ populations | length) %}
            {% endfor %}
            {% for id in definition.fit %}
                {% do metrics.setdefault(id, metrics | length + 1) %}
            {% endfor %}
            {% for _, family in definition.families.items() | groupby(1) %}
                {% for a, _ in family %}
                    {% for b, _ in family[loop.index0 :] %}
                        {% do products.update({(metrics[a], metrics[b]): true}) %}
                    {% endfor %}
                {% endfor %}
            {% endfor %}
        {% endfor %}
        {% do passes.append(
            {
                "definitions": group,
                "number": loop.index,
                "by": by,
                "shape": [products | list, reasons] | string,
                "metrics": metrics | list,
                "products": products | list,
                "populations": populations,
                "reasons": reasons,
            }
        ) %}
    {% endfor %}
    {{ return(passes) }}
{% endmacro %}


{# A row for each unit and each of some passes of one shape, with that pass's reasons, and its
   metrics less their centers as x1, x2 and so on. Each such column starts as an array, from which
   a pass takes its item. A union of the passes would hold memory for all of them at once. #}
{% macro riv_units_by_pass(units, passes, settings, profile) %}
    {% set columns, turns, kept = (
        {},
        [],
        ["experiment_number", "arm_number", "period_start", "has_row"],
    ) %}
    {% for metric in settings.measured if metric.is_cap_checked %}
        {% do kept.append("vote_" ~ metric.id) %}
    {% endfor %}
    {% for pass in passes %}
        {% do turns.append([pass.number, loop.index]) %}
        {% for name, population in zip(pass.reasons, pass.populations) %}
            {% do columns.setdefault(name, []).append(riv_reason_code(settings, population)) %}
        {% endfor %}
        {% do columns.setdefault("segment_number", []).append("coalesce(" ~ settings.attributes[pass.by].id ~ ", 0)" if pass.by else 0) %}
        {% if settings.has_buckets %}
            {% set is_bucketed = settings.analyses | selectattr("definition", "in", pass.definitions) | selectattr("bucketed") | list %}
            {% do columns.setdefault("bucket", []).append("bucket" if is_bucketed else 0) %}
        {% endif %}
        {% for id in pass.metrics %}
            {% do columns.setdefault("x" ~ loop.index, []).append(
                riv_centered(settings, profile, id)
            ) %}
        {% endfor %}
    {% endfor %}
    {% set is_shared = passes | length > 1 %}
    select
        {% for name in columns %}
            {{ riv_item(name, "turn") if is_shared else name }} as {{ name }},
        {% endfor %}
        {{ kept | join(", ") }},
        {{ "pass" if is_shared else passes[0].number }} as pass
    from
        (
            select
                {% for name, items in columns.items() %}
                    {{ riv_array(items) if is_shared else items[0] }} as {{ name }},
                {% endfor %}
                {{ kept | join(", ") }}
            from
                {{ units }}
                {# Or Postgres would build the arrays anew for each pass. #}
                {{ "offset 0" if is_shared and target.type == "postgres" }}
        ) as centered
    {% if is_shared %} cross join ({{ riv_values(["pass", "turn"], turns) }}) as turns {% endif %}
{% endmacro %}


{# The fit and the predictions of each definition. One that splits units has the fit in each segment,
   and the `whole`, which gets no moments. `place` is a population's place in its pass's `reasons`. #}
{% macro riv_populations(settings, passes) %}
    {% set populations = [] %}
    {% for pass in passes %}
        {% for name in pass.definitions %}
            {% set definition = settings.definitions[name] %}
            {% set segments = (
                settings.attributes[definition.by].segments if definition.by else [""]
            ) %}
            {% set kinds = [("whole" if definition.by else "fit", "", 0)] %}
            {% for segment in segments %}
                {% do kinds.append(
                    ("fit", segment, loop.index) if definition.by else ("predict", "", 0)
                ) %}
            {% endfor %}
            {% for kind, segment, number in kinds %}
                {% do populations.append(
                    {
                        "population": populations | length + 1,
                        "definition": name,
                        "kind": kind,
                        "pass": pass.number,
                        "place": pass.populations.index(definition.needs.get(kind, definition.needs.fit)) + 1,
                        "segment": segment,
                        "segment_number": number,
                    }
                ) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(populations) }}
{% endmacro %}


{% macro riv_population_rows(settings, profile) %}
    {% set populations, rows = riv_populations(settings, riv_passes(settings, profile)), [] %}
    {% for population in populations %}
        {% do rows.append(population.values() | list) %}
    {% endfor %}
    {{ riv_values(populations[0] | list if populations else [], rows) }}
{% endmacro %}


{# Whether a row of `sums` is in a population's segment, if it has one. #}
{% macro riv_is_in_segment(population) %}
    {{ return("%s.segment_number in (0, sums.segment_number)" % population) }}
{% endmacro %}
