{# Each input's columns and their roles. A question mark makes one optional. #}
{% macro riv_input_columns() %}
    {{
        return(
            {
                "assignments": {
                    "experiment_id": "id",
                    "arm_id": "id",
                    "unit_id": "id",
                    "assigned_at": "any?",
                },
                "outcomes": {"unit_id": "id", "experiment_id": "id?"},
                "events": {
                    "unit_id": "id",
                    "occurred_at": "time",
                    "event": "id?",
                    "value": "any?",
                },
                "summaries": {
                    "experiment_id": "id",
                    "arm_id": "id",
                    "metric": "id",
                    "n": "number",
                    "mean": "number",
                    "variance": "number?",
                    "std_dev": "number?",
                    "std_error": "number?",
                    "as_of": "any?",
                },
                "summary_covariances": {
                    "experiment_id": "id",
                    "arm_id": "id",
                    "metric_a": "id",
                    "metric_b": "id",
                    "covariance": "number",
                    "as_of": "any?",
                },
                "effect_estimates": {
                    "experiment_id": "id",
                    "arm_id": "id?",
                    "metric": "id",
                    "effect": "number",
                    "std_error": "number",
                    "control_std_error": "number?",
                    "as_of": "any?",
                },
                "experiments": {
                    "experiment_id": "id",
                    "is_final": "flag?",
                    "started_at": "any?",
                    "ended_at": "any?",
                },
                "arms": {
                    "experiment_id": "id",
                    "arm_id": "id",
                    "is_control": "flag?",
                    "planned_share": "number?",
                    "control_group_id": "any?",
                },
                "noise_correlations": {
                    "metric_a": "id",
                    "metric_b": "id",
                    "correlation": "number",
                },
            }
        )
    }}
{% endmacro %}


{# The relation behind each input var that is set. Reading them draws the DAG's edges. #}
{% macro riv_relations() %}
    {% set relations = {} %}
    {% for name in riv_input_columns() %}
        {% set relation = riv_var(name) %}
        {% if relation is not none and relation | lower != "independent" %}
            {% do relations.update({name: relation}) %}
        {% endif %}
    {% endfor %}
    {{ return(relations) }}
{% endmacro %}


{% macro riv_check_form(relations) %}
    {% set companions = {
        "assignments": ["outcomes", "events"],
        "summaries": ["summary_covariances"],
        "effect_estimates": [],
    } %}
    {% set forms = companions | select("in", relations) | list %}
    {% if not forms %}
        {% do riv_fail(
            "regularized_iv has no input. Under vars in dbt_project.yml, set riv_assignments (with riv_outcomes or riv_events), "
            ~ "riv_summaries or riv_effect_estimates to a table, and riv_analyses to a list of {name, outcome, drivers}."
        ) %}
    {% elif forms | length > 1 %}
        {% do riv_fail(
            "Both riv_"
            ~ forms[0]
            ~ " and riv_"
            ~ forms[1]
            ~ " are set. A project uses one input form: remove one."
        ) %}
    {% elif forms == [
        "assignments"
    ] and "outcomes" not in relations and "events" not in relations %}
        {% do riv_fail(
            "riv_assignments is set without any metrics. Set riv_outcomes, riv_events or both."
        ) %}
    {% endif %}
    {% for form, names in companions.items() if form not in forms %}
        {% for name in names if name in relations %}
            {% do riv_fail(
                "riv_"
                ~ name
                ~ " goes with riv_"
                ~ form
                ~ ", but this project uses riv_"
                ~ forms[0]
                ~ ". Remove one of them."
            ) %}
        {% endfor %}
    {% endfor %}
{% endmacro %}


{# {input: {relation, columns: by our name, all_columns: by the user's name}}, from each
   input's riv_describe. #}
{% macro riv_read_inputs(relations, described) %}
    {% set specs, mappings, inputs = riv_input_columns(), riv_var("columns", {}), {} %}
    {% do riv_expect_keys("riv_columns", mappings, specs) %}
    {% for name, relation in relations.items() %}
        {% set mapping = mappings.get(name) or {} %}
        {% do riv_expect_keys("riv_columns." ~ name, mapping, specs[name]) %}
        {% set found = described[name] %}
        {% do inputs.update(
            {
                name: {
                    "relation": relation,
                    "table": riv_table_name(relation),
                    "columns": riv_map_columns(
                        name, relation, specs[name], mapping, found
                    ),
                    "all_columns": found,
                }
            }
        ) %}
    {% endfor %}
    {% for name, column in [
        ("assignments", "assigned_at"),
        ("experiments", "started_at"),
        ("experiments", "ended_at"),
    ] %}
        {% if name in inputs and column in inputs[name].columns and (
            inputs.assignments or column == "started_at"
        ) %}
            {% do riv_read_time_column(name, inputs[name], column) %}
        {% endif %}
    {% endfor %}
    {{ return(inputs) }}
{% endmacro %}


{# An input's own name, without its schema or the filter that --sample and --empty put around it. #}
{% macro riv_table_name(relation) %}
    {% set inner = modules.re.search("^\\(select \\* from (.+?) where ", relation) %}
    {{ return((inner[1] if inner else relation).split(".")[-1].strip('"` ') | lower) }}
{% endmacro %}


{% macro riv_unreadable(name, relation) %}
    {% set expected = "a table or view that exists and that dbt can read. Check the name, or build its model or seed first" %}
    {{ return(riv_unexpected("riv_" ~ name, relation, expected)) }}
{% endmacro %}


{% macro riv_check_relation(name, relation) %}
    {% do riv_expect(
        relation is string and "__dbt__cte__" not in relation,
        "riv_" ~ name,
        relation,
        "a ref, a source or schema.table that names a table or view (not an ephemeral model)",
    ) %}
    {% do riv_expect(
        not modules.re.match("\\s*(ref|source)\\s*\\(", relation),
        "riv_" ~ name,
        relation,
        'in double braces and quotes: "{' ~ "{ " ~ relation ~ " }" ~ '}"',
    ) %}
    {% do riv_expect(
        name != "noise_correlations" or "." in relation,
        "riv_" ~ name,
        relation,
        "the word independent, or a ref, a source or schema.table",
    ) %}
{% endmacro %}
