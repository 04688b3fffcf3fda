{# Stops the model. A compiler error would print the stack of macros under the message. #}
{% macro riv_fail(message) %} {% do exceptions.raise_database_error(message) %} {% endmacro %}


{% macro riv_expect(holds, setting, found, expected) %}
    {% if not holds %} {% do riv_fail(riv_unexpected(setting, found, expected)) %} {% endif %}
{% endmacro %}


{% macro riv_unexpected(setting, found, expected) %}
    {% set shown = "not set" if found is undefined or found is none else ([found] | string)[1:-1] %}
    {{ return(setting ~ " is " ~ shown ~ "; it must be " ~ expected ~ ".") }}
{% endmacro %}


{% macro riv_list_names(names) %}
    {% set names = names | list %}
    {{ return((names[:60] | join(", ") or "none") ~ (", ..." if names | length > 60 else "")) }}
{% endmacro %}


{% macro riv_expect_choice(setting, found, choices) %}
    {% do riv_expect(
        found in choices | list,
        setting,
        found,
        "one of: " ~ riv_list_names(choices),
    ) %}
{% endmacro %}


{% macro riv_expect_keys(setting, found, keys) %}
    {% do riv_expect(
        found is mapping,
        setting,
        found,
        "a mapping with keys from: " ~ riv_list_names(keys),
    ) %}
    {% for key in found if key not in keys %}
        {% do riv_fail(
            setting
            ~ " has the unknown key '"
            ~ key
            ~ "'. Valid keys: "
            ~ riv_list_names(keys)
            ~ "."
        ) %}
    {% endfor %}
{% endmacro %}


{# Stops with the message in the query's first row, if it has one. A post-hook passes `undo`,
   so that the table that failed its check is not kept. #}
{% macro riv_fail_on_rows(query, undo=false) %}
    {% for row in run_query("select * from (" ~ query ~ ") as problems order by 1 limit 1") %}
        {% if undo %} {% do riv_undo_model() %} {% endif %} {% do riv_fail(row[0]) %}
    {% endfor %}
{% endmacro %}


{# Stops at a row of this model, among `rows`, that meets a condition in `problems`. #}
{% macro riv_fail_on_problems(subject, problems, rows, columns) %}
    {% set query %}
        select
            case
                {% for condition, text in problems.items() %} when {{ condition }} then {{ riv_literal(subject ~ " " ~ text) }} {% endfor %}
            end
            {% for column in columns %}
                || '{{ " for" if loop.first else "," }} {{ column.split("_")[0] }} ' || coalesce({{ column }}, 'NULL')
            {% endfor %}
            || '.' as message
        from {{ this }}
        where {{ rows }} and ({{ problems | join(" or ") }})
    {% endset %}
    {% do riv_fail_on_rows(query, undo=true) %}
{% endmacro %}
