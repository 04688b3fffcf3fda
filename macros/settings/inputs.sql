{# Each input's columns and their roles. A question mark makes one optional. #}
{% macro riv_input_columns() %}
    {{
        return(
            {
                "assignments": {
                    "experiment_id": "id",
                    "arm_id": "id",
                    "unit_id": "id",
                    "assigned_at": "time?",
                },
                "outcomes": {"unit_id": "id", "experiment_id": "id?"},
                "events": {
                    "unit_id": "id",
                    "occurred_at": "time",
                    "event": "id",
                    "value": "number?",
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
                "experiments": {"experiment_id": "id", "is_final": "flag?"},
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


{# {input: {relation, columns: by our name, all_columns: by the user's name}} #}
{% macro riv_read_inputs(relations) %}
    {% set specs, mappings, inputs = riv_input_columns(), riv_var("columns", {}), {} %}
    {% do riv_expect_keys("riv_columns", mappings, specs) %}
    {% for name, relation in relations.items() %}
        {% do riv_expect(
            relation is string and "__dbt__cte__" not in relation,
            "riv_" ~ name,
            relation,
            "a ref, a source or schema.table that names a table or view (not an ephemeral model)",
        ) %}
        {% set mapping = mappings.get(name) or {} %}
        {% do riv_expect_keys("riv_columns." ~ name, mapping, specs[name]) %}
        {% set found = riv_describe(name, relation) %}
        {% do inputs.update(
            {
                name: {
                    "relation": relation,
                    "columns": riv_map_columns(name, specs[name], mapping, found),
                    "all_columns": found,
                }
            }
        ) %}
    {% endfor %}
    {{ return(inputs) }}
{% endmacro %}


{# An engine's error quotes the line that failed, so the var's name goes on that line. #}
{% macro riv_describe(name, relation) %}
    {% set found = {} %}
    {% set query = "select * from /* riv_" ~ name ~ " */ " ~ relation ~ " where 1 = 0" %}
    {% for column, type in riv_column_types(query).items() %}
        {% do found.update(
            {
                column: {
                    "name": column,
                    "sql": riv_quote(column),
                    "type": type,
                    "kind": riv_kind(type),
                }
            }
        ) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro riv_map_columns(name, spec, mapping, found) %}
    {% set columns = {} %}
    {% for ours, role in spec.items() if mapping.get(ours, ours) is not none %}
        {% set theirs = riv_match(mapping.get(ours, ours), found) %}
        {% if theirs is not none %}
            {% do riv_check_role(name, found[theirs], role.rstrip("?")) %}
            {% do columns.update({ours: dict(found[theirs], is_mapped=ours in mapping)}) %}
        {% endif %}
    {% endfor %}
    {% for ours, role in spec.items() if ours not in columns and (mapping.get(ours) is not none or "?" not in role) %}
        {% do riv_missing_column(name, ours, found, mapping.get(ours)) %}
    {% endfor %}
    {% if name == "summaries" and not (columns.variance or columns.std_dev or columns.std_error) %}
        {% do riv_fail(
            "riv_summaries needs a column variance, std_dev or std_error. Its columns: "
            ~ riv_list_names(found)
            ~ ". Name one in riv_columns.summaries."
        ) %}
    {% endif %}
    {{ return(columns) }}
{% endmacro %}


{% macro riv_missing_column(name, ours, found, theirs=none) %}
    {% do riv_fail(
        "riv_"
        ~ name
        ~ " has no column '"
        ~ (theirs or ours)
        ~ "'. Its columns: "
        ~ riv_list_names(found)
        ~ ". Name the right one with riv_columns: {"
        ~ name
        ~ ": {"
        ~ ours
        ~ ": your_column}}."
    ) %}
{% endmacro %}


{% macro riv_check_role(name, column, role) %}
    {% set kinds, remedy = {
        "id": (
            ["text", "integer", "uuid", "boolean"],
            "Ids must be text or integers: floating point can merge two ids.",
        ),
        "number": (
            ["integer", "fractional", "boolean"],
            "Cast it to a number.",
        ),
        "time": (["date", "timestamp"], "Cast it to a date or timestamp."),
        "flag": (["boolean", "integer", "text"], "Cast it to a boolean."),
        "any": ([column.kind], ""),
    }[role] %}
    {% if column.kind not in kinds %}
        {% do riv_fail(
            "The column '"
            ~ column.name
            ~ "' of riv_"
            ~ name
            ~ " has type "
            ~ column.type
            ~ ". "
            ~ remedy
        ) %}
    {% endif %}
{% endmacro %}


{# The name itself if it is among `names`, else its only match in another letter case. #}
{% macro riv_match(name, names) %}
    {% if name | string in names %} {{ return(name | string) }} {% endif %}
    {% set matches = [] %}
    {% for other in names if other | lower == name | lower %}
        {% do matches.append(other) %}
    {% endfor %}
    {{ return(matches[0] if matches | length == 1 else none) }}
{% endmacro %}


{# An input's column as a double or a boolean, whatever its type; NULL if it is absent. #}
{% macro riv_number(column) %}
    {% if not column %} {{ return(riv_as_double("null")) }} {% endif %}
    {% if column.kind == "fractional" %} {{ return(riv_fraction(column.sql)) }} {% endif %}
    {{
        return(
            riv_as_double(
                "cast(" ~ column.sql ~ " as int)" if column.kind == "boolean" else column.sql
            )
        )
    }}
{% endmacro %}


{% macro riv_flag(column) %}
    {% if column and column.kind == "integer" %}
        {{ return("(" ~ column.sql ~ " <> 0)") }}
    {% endif %}
    {{ return("cast(" ~ (column.sql if column else "null") ~ " as boolean)") }}
{% endmacro %}
