{# Finds the column behind each name in an analysis's `by`. Returns {name: attribute} over all
   analyses, where an attribute has an `input`, its `column` and, if it is a unit's, an `id` (s1, s2
   and so on) and its `segments` as text. #}
{% macro riv_read_attributes(analyses, inputs) %}
    {% set attributes, columns = {}, {} %}
    {% for name in ["experiments", "outcomes", "assignments"] if name in inputs %}
        {% set keys = inputs[name].columns.values() | map(attribute="name") | list %}
        {% for column in inputs[name].all_columns.values() if column.name not in keys %}
            {% do columns.update({column.name | lower: {"input": name, "column": column}}) %}
        {% endfor %}
    {% endfor %}
    {% for analysis in analyses %}
        {% set setting = "riv_analyses." ~ analysis.name ~ ".by" %}
        {% do analysis.update(by=analysis.by | unique | list) %}
        {% for name in analysis.by %}
            {% do riv_expect_choice(setting, name | lower, columns) %}
            {% do riv_expect(
                name | lower
                not in (analysis.metrics | reject("in", analysis.covariates))
                | map("lower"),
                setting,
                name,
                "something that no treatment can move, not the outcome or a driver",
            ) %}
            {% if name not in attributes %}
                {% set attribute = dict(columns[name | lower]) %}
                {% set values = riv_distinct_values(
                    setting ~ " column '" ~ name ~ "'",
                    inputs[attribute.input],
                    attribute.column,
                ) %}
                {% if attribute.input != "experiments" %}
                    {% do attribute.update(id="s" ~ (attributes | length + 1), segments=values) %}
                {% endif %}
                {% do attributes.update({name: attribute}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(attributes) }}
{% endmacro %}


{% macro riv_distinct_values(subject, input, column) %}
    {% set limit = riv_limits().segments %}
    {# The bar keeps dbt from reading a value as a number or a date. #}
    {% set query %}
        select '|' || {{ riv_segment_name("found") }} as segment
        from (select distinct {{ column.sql }} as found from {{ input.relation }} limit {{ limit + 1 }}) as distinct_values
    {% endset %}
    {% set values = [] %}
    {% for row in run_query(query) %} {% do values.append(row[0][1:]) %} {% endfor %}
    {% if values | length > limit %}
        {% do riv_fail(
            subject
            ~ " has over "
            ~ limit
            ~ " values. Group them into a few, such as new and returning."
        ) %}
    {% endif %}
    {{ return(values | unique(true) | sort) }}
{% endmacro %}


{% macro riv_segment_name(value) %}
    {{ return("coalesce(nullif(" ~ riv_as_text(value) ~ ", ''), '(none)')") }}
{% endmacro %}


{# The attributes of units that one input holds, or that any does. #}
{% macro riv_unit_attributes(settings, input=none) %}
    {% set found = settings.attributes.values() | selectattr("id") %}
    {{ return((found | selectattr("input", "==", input) if input else found) | list) }}
{% endmacro %}


{# A row's segment as its place among the attribute's segments, counted from 1. #}
{% macro riv_segment_number(attribute) %}
    case
        {{ riv_segment_name(attribute.column.sql) }}
        {% for segment in attribute.segments or [""] %}
            when {{ riv_literal(segment) }} then {{ loop.index }}
        {% endfor %}
        else 0
    end
{% endmacro %}
