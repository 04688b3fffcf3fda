{# The checks that need no query. #}
{% macro riv_check_vars(relations) %}
    {% do riv_check_var_names() %}
    {% do riv_check_materialization() %}
    {% do riv_check_form(relations) %}
    {% for name, relation in relations.items() %}
        {% do riv_check_relation(name, relation) %}
    {% endfor %}
{% endmacro %}


{# Checks the other settings against the inputs' columns, and returns all that later models need. #}
{% macro riv_read_settings(analyses, inputs) %}
    {% do riv_add_scenarios(analyses) %}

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

    {% set available = riv_available_metrics(inputs) %}
    {% set settings = {
        "inputs": inputs,
        "analyses": analyses,
        "metrics": riv_read_metrics(analyses, inputs, available),
        "confidence_level": level,
        "missing_units": riv_var("missing_units"),
        "is_noise_independent": riv_var("noise_correlations") | lower == "independent",
        "complete_through": (riv_read_complete_through() if inputs.events else 0),
    } %}
    {% if inputs.events %} {% do settings.update(riv_read_events(settings)) %} {% endif %}
    {% if inputs.assignments %} {% do settings.update(plan=riv_plan(settings)) %}
    {% else %}
        {% do riv_check_pair_names(settings, available) %} {% do riv_check_snapshots(settings) %}
    {% endif %}
    {{ return(settings) }}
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
    {% set input = inputs.assignments or inputs.summaries or inputs.effect_estimates %}
    {% set none_of_them = (
        "select "
        ~ input.columns.experiment_id.sql
        ~ " as raw_experiment_id from "
        ~ input.relation
        ~ " where 1 = 0"
    ) %}
    {% set tags = inputs.experiments.all_columns | list if inputs.experiments else [] %}
    {% set expected = (
        "a SQL condition, with text in single quotes, on the columns: "
        ~ riv_list_names((["experiment_id"] + tags) | unique)
        ~ ("" if tags else " (set riv_experiments for tags)")
    ) %}
    {% set trials = [] %}
    {% for analysis in analyses if analysis.where %}
        {% set setting = "riv_analyses." ~ analysis.name ~ ".where" %}
        {% set query = riv_matching_experiments(analysis, inputs.experiments, none_of_them) %}
        {% do trials.append((riv_unexpected(setting, analysis.where, expected), query)) %}
    {% endfor %}
    {{ return(trials) }}
{% endmacro %}


{# The ids, from a query with raw_experiment_id, that pass an analysis's `where`. #}
{% macro riv_matching_experiments(analysis, experiments, ids) %}
    select distinct {{ riv_as_text("experiment_id") }} as experiment_id
    from
        (
            select
                ids.raw_experiment_id as experiment_id
                {% for name, column in (experiments.all_columns if experiments else {}).items() if name | lower != "experiment_id" %}
                    , tags.{{ column.sql }}
                {% endfor %}
            from ({{ ids }}) as ids
            {% if experiments %}
                left join
                    (select * from {{ experiments.relation }}) as tags
                    on {{ riv_as_text("tags." ~ experiments.columns.experiment_id.sql) }}
                    = {{ riv_as_text("ids.raw_experiment_id") }}
            {% endif %}
        ) as riv_experiments
        {# An engine's error quotes the line that failed, so the setting's name goes on that line. #}
        {% set setting = (
            "riv_analyses." ~ modules.re.sub("[^\\w -]", "_", analysis.name) ~ ".where"
        ) %}
    where {{ "(/* " ~ setting ~ " */ " ~ analysis.where ~ "\n)" }}
{% endmacro %}
