{# The checks that need no query. #}
{% macro riv_check_vars(relations) %}
    {% do riv_check_var_names() %}
    {% do riv_check_required_diagnostics() %}
    {% do riv_check_materialization() %}
    {% do riv_check_form(relations) %}
    {% for name, relation in relations.items() %}
        {% do riv_check_relation(name, relation) %}
    {% endfor %}
{% endmacro %}


{# Checks the other settings against the inputs' columns, and returns all that later models need. #}
{% macro riv_read_settings(analyses, inputs) %}
    {% set level = riv_read_number(riv_var("confidence_level", 0.95)) %}
    {% do riv_expect(
        riv_is_number(level) and 0.5 <= level < 1,
        "riv_confidence_level",
        level,
        "a number from 0.5 to below 1, such as 0.95",
    ) %}
    {% do riv_expect_choice(
        "riv_missing_units", riv_var("missing_units", "exclude"), ["zero", "exclude"]
    ) %}

    {% set available, control_arms = riv_available_metrics(inputs), riv_var("control_arms") %}
    {% set attributes = riv_read_attributes(analyses, inputs) %}
    {% set is_sampled = invocation_args_dict.get("sample") is not none %}
    {% set settings = {
        "inputs": inputs,
        "analyses": analyses,
        "attributes": attributes,
        "metrics": riv_read_metrics(analyses, inputs, available),
        "confidence_level": level,
        "control_arms": (
            none if control_arms is none else riv_read_control_arms(control_arms)
        ),
        "missing_units": riv_var("missing_units"),
        "is_noise_independent": riv_var("noise_correlations") | lower == "independent",
        "complete_through": (riv_read_complete_through() if inputs.events else 0),
        "log_starts_at": 0,
        "is_trial": is_sampled or flags.EMPTY or false,
    } %}
    {% do riv_add_scenarios(analyses) %}
    {% if inputs.events %} {% do riv_read_events(settings) %} {% endif %}
    {% do riv_add_definitions(settings) %}
    {% if not inputs.assignments %}
        {% do riv_check_pair_names(settings, available) %} {% do riv_check_snapshots(settings) %}
    {% endif %}
    {{ return(settings) }}
{% endmacro %}


{# YAML reads a bare `off` or `no` as false. #}
{% macro riv_read_control_arms(given) %}
    {% set names = [] %}
    {% for name in (given if riv_is_list(given) else [given]) %}
        {% do names.extend(
            {false: ["false", "off", "no"], true: ["true", "on", "yes"]}[name]
            if name is boolean
            else [name]
        ) %}
    {% endfor %}
    {{ return(riv_read_names("riv_control_arms", names)) }}
{% endmacro %}


{# A user's top-level +materialized overrides every package's own. #}
{% macro riv_check_materialization() %}
    {% set found = graph.nodes["model.regularized_iv.int_riv__counts"].config.materialized %}
    {% if "table" not in found %}
        {% do riv_fail(
            "dbt_project.yml gives this package's models +materialized: "
            ~ found
            ~ ", but they must be tables. Under models:, move that line under your own project's name."
        ) %}
    {% endif %}
{% endmacro %}


{# (message, query) for each `where`, to try on no rows now rather than after the heavy queries. #}
{% macro riv_filter_trials(analyses, inputs) %}
    {% set none_of_them = "select " ~ riv_as_text("null") ~ " as experiment_id where 1 = 0" %}
    {% set tags = inputs.experiments.all_columns | list if inputs.experiments else [] %}
    {% set expected = (
        "a SQL condition, with text in single quotes, on the columns: "
        ~ riv_list_names((["experiment_id"] + tags) | unique)
        ~ ("" if tags else " (set riv_experiments for tags)")
    ) %}
    {% set trials = [] %}
    {% for analysis in analyses if analysis.where %}
        {% set setting = "riv_analyses." ~ analysis.name ~ ".where" %}
        {% set query = riv_matching_experiments(analysis, inputs, none_of_them) %}
        {% do trials.append((riv_unexpected(setting, analysis.where, expected), query)) %}
    {% endfor %}
    {{ return(trials) }}
{% endmacro %}


{# The ids, from a query that has them as text, that pass an analysis's `where`. It sees them in the
   input's own kind of type. #}
{% macro riv_matching_experiments(analysis, inputs, ids) %}
    {% set experiments = inputs.experiments %}
    {% set kind = (
        inputs.assignments or inputs.summaries or inputs.effect_estimates
    ).columns.experiment_id.kind %}
    {% set type = {"integer": "decimal(38, 0)", "boolean": "boolean", "uuid": "uuid"}.get(
        kind, dbt.type_string()
    ) %}
    select riv_id as experiment_id
    from
        (
            select
                ids.experiment_id as riv_id,
                cast(ids.experiment_id as {{ type }}) as experiment_id
                {% for name, column in (experiments.all_columns if experiments else {}).items() if name | lower != "experiment_id" %}
                    , tags.{{ column.sql }}
                {% endfor %}
            from ({{ ids }}) as ids
            {% if experiments %}
                left join
                    (select * from {{ experiments.relation }}) as tags
                    on {{ riv_as_text("tags." ~ experiments.columns.experiment_id.sql) }}
                    = ids.experiment_id
            {% endif %}
        ) as riv_experiments
        {# An engine's error quotes the line that failed, so the setting's name goes on that line. #}
        {% set setting = (
            "riv_analyses." ~ modules.re.sub("[^\\w -]", "_", analysis.name) ~ ".where"
        ) %}
    where {{ "(/* " ~ setting ~ " */ " ~ analysis.where ~ "\n)" }}
{% endmacro %}
