{# Adds what the models need to know about the metrics that are measured on units, ratios apart.

   measured     those metrics in order of name, each with the id of its column: m1, m2 and so on
   definitions  {hash: {fit, predict, needs, families}}. The hash covers what an analysis's moments
                mean, so analyses that differ in nothing else share it. `fit` and `predict` are the
                ids that each uses, and `needs` those of them without which a unit is left out.
                Metrics of one family get exact covariances; those that are not bucketed are 0.
                Each attribute of units in `by` adds a definition, with that attribute as its `by`
   upstream     a hash of the project's code behind riv_outcomes and riv_events
   recipe       a hash of that and of the other things that call for reducing an experiment again
   key          a hash that a partial run checks its tables against
#}
{% macro riv_add_definitions(settings) %}
    {% set inputs, measured, meanings, definitions, tables = settings.inputs, [], {}, {}, {} %}
    {% for name, metric in settings.metrics | dictsort(true) if not metric.ratio %}
        {% do measured.append(dict(metric, name=name, id="m" ~ loop.index)) %}
        {% do meanings.update({name: [name]}) %}
        {% for key in ["column", "event", "of_column", "aggregate", "window", "cap", "quantile"] %}
            {% do meanings[name].append(metric.get(key)) %}
        {% endfor %}
    {% endfor %}
    {% for name in ["assignments", "outcomes", "events"] if name in inputs %}
        {% set keys = [] %}
        {% for column in ["experiment_id", "arm_id", "unit_id"] if column in inputs[name].columns %}
            {% do keys.append(inputs[name].columns[column].name | lower) %}
        {% endfor %}
        {% do tables.update({name: [inputs[name].table, keys]}) %}
    {% endfor %}

    {% for analysis in settings.analyses %}
        {% set families = riv_families(analysis) %}
        {% set ids, meaning = {"needs": {}, "families": {}}, [tables.assignments | default(none)] %}
        {% for kind, names in {"fit": analysis.metrics, "predict": analysis.metrics[1:]}.items() %}
            {% set parts, needs = [], [] %}
            {% for name in names + analysis.bucketed %}
                {% do parts.extend(analysis.bases[name]) %}
            {% endfor %}
            {% set members = measured | selectattr("name", "in", parts) | list %}
            {% for metric in members %}
                {% set table = (
                    [tables.get("events")]
                    if metric.window
                    else [tables.get("outcomes"), settings.missing_units == "zero"]
                ) %}
                {% do meaning.append(
                    [
                        kind ~ (" by buckets" if families[metric.name] else ""),
                        meanings[metric.name],
                        table,
                    ]
                ) %}
                {% do ids.families.update({metric.id: families[metric.name]}) %}
                {# An event metric is NULL only while its window is open, and is waited for. #}
                {% if metric.window or not families[metric.name] %}
                    {% do needs.append(metric.id) %}
                {% endif %}
            {% endfor %}
            {% do ids.update({kind: members | map(attribute="id") | list}) %}
            {% do ids.needs.update({kind: needs}) %}
        {% endfor %}
        {% do analysis.update(definition=local_md5(tojson(meaning))) %}
        {% do definitions.update({analysis.definition: ids}) %}
        {% do analysis.update(splits={}) %}
        {% for name in analysis.by if settings.attributes[name].id %}
            {% set attribute = settings.attributes[name] %}
            {% set split = local_md5(
                tojson([analysis.definition, attribute.input, name | lower])
            ) %}
            {% do analysis.splits.update({name: split}) %}
            {% do definitions.update({split: dict(ids, by=name)}) %}
        {% endfor %}
    {% endfor %}

    {% set upstream = riv_upstream_hash(
        [tables.get("outcomes", [none])[0], tables.get("events", [none])[0]]
    ) %}
    {% set dated = measured | selectattr("dated") | map(attribute="name") | list %}
    {% set times = (
        inputs.assignments.columns.get("assigned_at", {}).get("name")
        if inputs.assignments
        else none
    ) %}
    {% set is_by_experiment = "outcomes" in inputs and "experiment_id" in inputs.outcomes.columns %}
    {% do settings.update(
        measured=measured,
        definitions=definitions,
        upstream=upstream,
        recipe=local_md5(tojson([upstream, dated, times, settings.missing_units])),
        key=local_md5(
            tojson(
                [
                    definitions,
                    settings.attributes,
                    settings.is_trial,
                    settings.complete_through,
                ]
            )
        ),
        has_columns=(
            measured
            | selectattr("column")
            | list + riv_unit_attributes(settings, "outcomes")
        )
        | length
        > 0,
        has_events=measured | selectattr("window") | list | length > 0,
        has_buckets=settings.analyses | selectattr("bucketed") | list | length > 0,
        has_finals="experiments" in inputs and "is_final" in inputs.experiments.columns,
        is_by_experiment=is_by_experiment,
        outcome_keys=["unit_id", "experiment_id"] if is_by_experiment else ["unit_id"],
    ) %}
{% endmacro %}


{# {measured metric: family}. Each bucketed metric is a family, with its parts if it is a ratio. #}
{% macro riv_families(analysis) %}
    {% set families = {} %}
    {% for name in analysis.bucketed + analysis.metrics %}
        {% do families.update(
            {}.fromkeys(
                analysis.bases[name],
                loop.index if loop.index <= analysis.bucketed | length else 0,
            )
        ) %}
    {% endfor %}
    {{ return(families) }}
{% endmacro %}


{# A hash of the models that build the tables with these names, and of the models and macros that
   those build on. #}
{% macro riv_upstream_hash(tables) %}
    {% set ids, macros, checksums = [], [], [] %}
    {% for id in model.depends_on.nodes if id in graph.nodes and graph.nodes[id].alias | lower in tables %}
        {% do ids.append(id) %}
    {% endfor %}
    {# Each loop also visits what it appends. #}
    {% for id in ids %}
        {% set node = graph.nodes[id] %}
        {% if node.resource_type == "model" %}
            {% do checksums.append(node.checksum.checksum) %}
        {% endif %}
        {% do ids.extend(
            node.depends_on.get("nodes", [])
            | select("in", graph.nodes)
            | reject("in", ids)
            | list
        ) %}
        {% do macros.extend(node.depends_on.macros | reject("in", macros) | list) %}
    {% endfor %}
    {# dbt adds its own macros to a node's as it runs, and they compute no metric. #}
    {% for id in macros if not id.startswith("macro.dbt") %}
        {% set macro = context[id.split(".")[1]][id.split(".")[2]].macro %}
        {% do checksums.append(macro.macro_sql) %}
        {% do macros.extend(macro.depends_on.macros | reject("in", macros) | list) %}
    {% endfor %}
    {{ return(local_md5(checksums | sort | join)) }}
{% endmacro %}
