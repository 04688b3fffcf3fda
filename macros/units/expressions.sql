{# stg_riv__profile's row. #}
{% macro riv_profile() %}
    {% set relation = ref("stg_riv__profile") %}
    {% if not riv_is_building() %} {{ return({"experiments_per_unit": 0}) }} {% endif %}
    {{ return(riv_only_row(relation)) }}
{% endmacro %}


{# One kind of unit_id for every input: text, unless the inputs' types compare without loss. #}
{% macro riv_unit_id_kind(inputs) %}
    {% set kinds = [] %}
    {% for input in [inputs.assignments, inputs.outcomes, inputs.events] if input %}
        {% do kinds.append(input.columns.unit_id.kind) %}
    {% endfor %}
    {# Postgres has no min() of a uuid. #}
    {% set kept = ["integer", "uuid"] if target.type == "duckdb" else ["integer"] %}
    {{ return(kinds[0] if kinds[0] in kept and kinds | unique | list | length == 1 else "text") }}
{% endmacro %}


{% macro riv_unit_id(inputs, name) %}
    {% set sql = inputs[name].columns.unit_id.sql %}
    {{ return(riv_as_text(sql) if riv_unit_id_kind(inputs) == "text" else sql) }}
{% endmacro %}


{# The columns of int_riv__exposures, but for its time. #}
{% macro riv_exposure_columns(settings) %}
    {% set attributes = riv_unit_attributes(settings, "assignments") | map(attribute="id") | list %}
    {{ return(["unit_id", "experiment_number", "arm_number"] + attributes) }}
{% endmacro %}


{# The rows of riv_outcomes. A metric's column is named by its id: m1, m2 and so on. #}
{% macro riv_outcome_rows(settings) %}
    {% set input = settings.inputs.outcomes %}
    select
        {% for metric in settings.measured if metric.column %}
            {{ riv_number(input.all_columns[metric.column]) }} as {{ metric.id }},
        {% endfor %}
        {% for attribute in riv_unit_attributes(settings, "outcomes") %}
            {{ riv_segment_number(attribute) }} as {{ attribute.id }},
        {% endfor %}
        {% if settings.is_by_experiment %}
            {{ riv_as_text(input.columns.experiment_id.sql) }} as experiment_id,
        {% endif %}
        {{ riv_unit_id(settings.inputs, "outcomes") }} as unit_id
    from {{ input.relation }}
{% endmacro %}


{# The value that is taken off a metric before any product. Any value gives the same moments. #}
{% macro riv_center(settings, profile, id) %}
    {% set center = (profile["center_" ~ id] or 0) | float %}
    {% set cap = settings.measured[id[1:] | int - 1].get("cap") %}
    {{ return([center, cap | float] | min if center and cap is not none else center) }}
{% endmacro %}


{# A metric less its center. A part of a bucketed ratio is NULL where the other part is. #}
{% macro riv_centered(settings, profile, id) %}
    {% set center, partner = (
        riv_center(settings, profile, id),
        settings.measured[id[1:] | int - 1].partner,
    ) %}
    {% set value = id ~ " - " ~ center if center else id %}
    {% for other in (settings.measured if partner else []) | selectattr("name", "==", partner) %}
        {{ return("case when " ~ other.id ~ " is not null then " ~ value ~ " end") }}
    {% endfor %}
    {{ return(value) }}
{% endmacro %}


{# Why a unit is outside a population, as a code; 0 if it is inside. #}
{% macro riv_reason_code(settings, population) %}
    {% if not population %} {{ return(0) }} {% endif %}
    {% set metrics = settings.measured | selectattr("id", "in", population) | list %}
    {% set windows = metrics | selectattr("window") | map(attribute="id") | list %}
    {% set columns = metrics | selectattr("column") | map(attribute="id") | list %}
    case
        {% if windows %} when {{ windows | join(" is null or ") }} is null then 1 {% endif %}
        {% if columns and settings.missing_units != "zero" %} when not has_row then 2 {% endif %}
        {% if columns %} when {{ columns | join(" is null or ") }} is null then 3 {% endif %}
        else 0
    end
{% endmacro %}


{% macro riv_reason_name(code) %}
    case
        {{ code }} when 1 then 'immature' when 2 then 'no_outcomes_row' when 3 then 'missing_metric'
    end
{% endmacro %}


{# An array of `template`, filled in with each of `places`. #}
{% macro riv_array_of(template, places) %}
    {% set items = [] %}
    {% for place in places %} {% do items.append(template % place) %} {% endfor %}
    {{ return(riv_array(items)) }}
{% endmacro %}


{# Averaging over periods costs precision, so an arm counts as the number of units whose plain mean
   would be as precise. In a steady experiment that is its own number. #}
{% macro riv_effective_size() %}
    cast(round(sum(weight) * sum(weight) / sum(weight * weight / n) + 1e-9) as bigint)
{% endmacro %}


{# The noise in the correlations that buckets give adds about a thirtieth to that of the effects. #}
{% macro riv_n_buckets() %} {{ return(16) }} {% endmacro %}


{# Twice the log-likelihood ratio for a share of `hits` in `size` units, against the share in the
   rest of `total` units, of which `all_hits` are hits. With equal shares it is chi-square(1). #}
{% macro riv_likelihood_ratio(hits, size, all_hits, total) %}
    {% set cells = [
        hits,
        size ~ " - " ~ hits,
        all_hits ~ " - " ~ hits,
        total ~ " - " ~ size ~ " - " ~ all_hits ~ " + " ~ hits,
        total,
    ] %}
    {% set margins = [size, total ~ " - " ~ size, all_hits, total ~ " - " ~ all_hits] %}
    2 * (
        {% for n in cells + margins %}
            {{ "+" if loop.index <= cells | length else "-" }} ({{ n }}) * ln(greatest({{ n }}, 1))
        {% endfor %}
    )
{% endmacro %}
