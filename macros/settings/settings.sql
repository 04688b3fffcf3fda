{# Checks every setting against the inputs' columns, and returns all that later models need. #}
{% macro riv_read_settings(relations) %}
    {% do riv_check_var_names() %}
    {% do riv_check_materialization() %}
    {% do riv_check_form(relations) %}
    {% set analyses = riv_read_analyses() %}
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

    {% set inputs = riv_read_inputs(relations) %}
    {% do riv_check_filters(analyses, inputs) %}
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
    {% if inputs.events %}
        {% do settings.update(event_spans=riv_read_events(settings)) %}
    {% endif %}
    {% if inputs.assignments %} {% do settings.update(plan=riv_plan(settings)) %}
    {% else %} {% do riv_check_pair_names(settings, available) %}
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


{# The engine parses each `where` now, on no rows, rather than after the heavy queries. #}
{% macro riv_check_filters(analyses, inputs) %}
    {% set input = inputs.assignments or inputs.summaries or inputs.effect_estimates %}
    {% set none_of_them = (
        "select "
        ~ input.columns.experiment_id.sql
        ~ " as raw_experiment_id from "
        ~ input.relation
        ~ " where 1 = 0"
    ) %}
    {% for analysis in analyses if analysis.where %}
        {% do run_query(riv_matching_experiments(analysis, inputs.experiments, none_of_them)) %}
    {% endfor %}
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
