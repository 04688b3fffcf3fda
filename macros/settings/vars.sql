{# The demo runs only in a clone that has been given no input of its own. #}
{% macro riv_is_demo() %}
    {{
        return(
            project_name == "regularized_iv"
            and not (
                var("riv_assignments", none)
                or var("riv_summaries", none)
                or var("riv_effect_estimates", none)
            )
        )
    }}
{% endmacro %}


{% macro riv_var(name, default=none) %}
    {% set value = var("riv_" ~ name, none) %}
    {% if value is none and regularized_iv.riv_is_demo() %}
        {% set value = regularized_iv.riv_demo_vars().get("riv_" ~ name) %}
        {% set value = render(value) if value is string else value %}
    {% endif %}
    {{ return(default if value is none or value == "" else value) }}
{% endmacro %}


{% macro riv_has_units() %}
    {{ return(not (var("riv_summaries", none) or var("riv_effect_estimates", none))) }}
{% endmacro %}


{# dbt ignores a var that nothing reads, so a misspelt one would change results in silence. #}
{% macro riv_check_var_names() %}
    {% set valid = [] %}
    {% for name in riv_input_columns() | list + [
        "analyses",
        "columns",
        "confidence_level",
        "control_arms",
        "data_complete_through",
        "diagnostics_fail_on",
        "diagnostics_ignore",
        "diagnostics_severity",
        "metrics",
        "missing_units",
        "scenarios",
        "window_days",
    ] %}
        {% do valid.append("riv_" ~ name) %}
    {% endfor %}
    {% set project, command = adapter.config.vars.to_dict(), adapter.config.cli_vars %}
    {% set package = project.get("regularized_iv") or {} %}
    {% for name in project | list + command | list + package | list %}
        {% if (name | lower).startswith("riv_") and name not in valid %}
            {% do riv_fail(
                "The var '"
                ~ name
                ~ "' is unknown. Valid vars: "
                ~ riv_list_names(valid)
                ~ "."
            ) %}
        {% endif %}
    {% endfor %}
    {% for scope in [command.get("regularized_iv"), project.get(project_name) if project_name != "regularized_iv"] if scope is mapping %}
        {% for name in scope if name in valid %}
            {% do riv_fail(
                "The var '"
                ~ name
                ~ "' is nested under a project's name, where dbt hides it from this package. Move it to the top level of the vars."
            ) %}
        {% endfor %}
    {% endfor %}
{% endmacro %}


{# The checked settings, as stg_riv__settings stored them. While dbt only parses, or compiles
   before a first run of this input form, they are those of a project with nothing in it. #}
{% macro riv_settings() %}
    {# Both may hold refs, which dbt must see as it parses. #}
    {% set relation, has_units = ref("stg_riv__settings"), riv_has_units() %}
    {% if riv_is_building() or (execute and load_relation(relation)) %}
        {% set settings = fromjson(riv_only_row(relation).settings) %}
        {% if "attributes" in settings and ("assignments" in settings.inputs) == has_units %}
            {% do riv_prepare_session(settings.measured) %} {{ return(settings) }}
        {% elif riv_is_building() %}
            {% do riv_fail(
                "The input form or the package has changed since stg_riv__settings was built. Include that model in the run."
            ) %}
        {% endif %}
    {% endif %}
    {{
        return(
            {
                "inputs": {},
                "analyses": [],
                "attributes": {},
                "metrics": {},
                "measured": [],
                "definitions": {},
                "key": "",
            }
        )
    }}
{% endmacro %}


{# The row of a one-row model. Dozens of models ask for it, and on a remote warehouse each query
   takes a round trip. `graph` is all that dbt shares between models, so the row is kept there. #}
{% macro riv_only_row(relation) %}
    {# render() leaves out the filter that --empty puts on a ref. #}
    {% set key = "riv " ~ invocation_id ~ " " ~ relation.render() %}
    {% if key not in graph %}
        {% do graph.update({key: run_query("select * from " ~ relation.render())[0].dict()}) %}
    {% endif %}
    {{ return(graph[key]) }}
{% endmacro %}


{# Checks query tables, which need not exist when dbt only compiles or writes docs. #}
{% macro riv_is_building() %}
    {{ return(execute and flags.WHICH in ["run", "build", "retry"]) }}
{% endmacro %}
