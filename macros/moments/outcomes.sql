{# The rows of riv_outcomes, with the columns that the analyses use as m1, m2, ... #}
{% macro riv_outcome_rows(settings) %}
    {% set input = settings.inputs.outcomes %}
    select
        {{ riv_unit_id(settings.inputs, "outcomes") }} as unit_id
        {% if input.columns.experiment_id %}
            , {{ riv_as_text(input.columns.experiment_id.sql) }} as experiment_id
        {% endif %}
        {% for metric in settings.plan.metrics %}
            {% if metric.column %}
                , {{ riv_number(input.all_columns[metric.column]) }} as m{{ loop.index }}
            {% endif %}
        {% endfor %}
    from {{ input.relation }}
{% endmacro %}


{% macro riv_check_outcome_conflicts(settings) %}
    {% set is_by_experiment = "experiment_id" in settings.inputs.outcomes.columns %}
    {% set query %}
        select {{ riv_as_text("unit_id") }} as unit_id
        from (select distinct * from ({{ riv_outcome_rows(settings) }}) as outcomes) as outcomes
        where unit_id is not null {{ "and experiment_id is not null" if is_by_experiment }}
        group by unit_id {{ ", experiment_id" if is_by_experiment }}
        having count(*) > 1
        order by 1
        limit 5
    {% endset %}
    {% set units = run_query(query) | map(attribute=0) | unique(true) | list %}
    {% if units %}
        {% do riv_fail(
            "riv_outcomes has conflicting rows for the same unit, such as: " ~ units
            | join(", ")
            ~ ". Give each unit one row"
            ~ (
                " in each experiment."
                if is_by_experiment
                else ", or add an experiment_id column (or map it in riv_columns.outcomes)."
            )
        ) %}
    {% endif %}
{% endmacro %}
