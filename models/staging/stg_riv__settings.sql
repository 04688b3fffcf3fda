{% set relations, found = riv_relations(), {} %}
{% if riv_is_building() %}
    {% do riv_check_vars(relations) %}
    {% set analyses = riv_read_analyses() %}
    {# The engine's errors are replaced here, as within a macro dbt would add a stack of macros. #}
    {% for name, relation in relations.items() %}
        {% set message = riv_unreadable(name, relation) %}
        {% do found.update({name: try_or_compiler_error(message, riv_describe, relation)}) %}
    {% endfor %}
    {% set inputs = riv_read_inputs(relations, found) %}
    {% for message, query in riv_filter_trials(analyses, inputs) + riv_date_trials(inputs) %}
        {% do try_or_compiler_error(message, run_query, query) %}
    {% endfor %}
    {% set settings = riv_read_settings(analyses, inputs) %}
{% endif %}

select {{ riv_as_text(riv_literal(tojson(settings or none))) }} as settings
