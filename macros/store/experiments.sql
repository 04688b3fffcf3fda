{# riv_experiments, which may not be set, as one row for each experiment. An end given as a date
   includes that day, and a log dated by day keeps the day on which an experiment started. #}
{% macro riv_listed_experiments(settings) %}
    {% set input, day = settings.inputs.experiments, riv_days(1) %}
    {% set columns = input.columns if input else {} %}
    {% set start, end = riv_time(columns.started_at), riv_time(columns.ended_at) %}
    {% set assigned_at = (
        (settings.inputs.assignments or {}).get("columns", {}).get("assigned_at", {})
    ) %}
    select
        experiment_id,
        min(cast(coalesce(is_final, false) as int)) = 1 as is_final,
        min(starts_at)
        {% if assigned_at.kind == "date" %} - min(starts_at) % {{ day }} {% endif %} as starts_at,
        case when count(ends_at) = count(*) then max(ends_at) end as ends_at
    from
        (
            select
                {{ riv_as_text(columns.experiment_id.sql if input else "null") }} as experiment_id,
                {{ riv_flag(columns.is_final) }} as is_final,
                {{ start }} as starts_at,
                {{ end }}
                + {{ day if columns.ended_at and columns.ended_at.kind == "date" else 1 }}
                as ends_at
            {% if input %} from {{ input.relation }}
            {% else %} where 1 = 0
            {% endif %}
        ) as listed
    group by experiment_id
{% endmacro %}


{# The definitions that the analyses need, and the one under which periods are stored. #}
{% macro riv_definition_names(settings) %}
    {{ return("'" ~ (settings.definitions | list + ["periods"]) | join("', '") ~ "'") }}
{% endmacro %}


{# Those definitions, each with the time from which the log has all its events, and the earliest
   start of its windows. `periods` takes the whole log's. #}
{% macro riv_definition_rows(settings) %}
    {% set rows, events = [], settings.measured | selectattr("window") | list %}
    {% for name in settings.definitions | list + ["periods"] %}
        {% set own = (
            events
            if name == "periods"
            else events | selectattr("id", "in", settings.definitions[name].fit) | list
        ) %}
        {% set start = (
            settings.log_starts_at
            if name == "periods"
            else own | map(attribute="span.0") | max
        ) %}
        {% do rows.append(
            [
                name,
                start if own else 0,
                own | map(attribute="first_gap") | min if own else 0,
            ]
        ) %}
    {% endfor %}
    {{ riv_values(["definition", "log_starts_at", "first_gap"], rows) }}
{% endmacro %}


{# Each analysis's definition and, if asked, those of its splits. #}
{% macro riv_analysis_rows(settings, with_splits=false) %}
    {% set rows = [] %}
    {% for analysis in settings.analyses %}
        {% do rows.append([analysis.name, analysis.definition, ""]) %}
        {% for name, definition in analysis.splits.items() if with_splits %}
            {% do rows.append([analysis.name, definition, name]) %}
        {% endfor %}
    {% endfor %}
    {{ riv_values(["analysis", "definition", "segment_by"], rows) }}
{% endmacro %}


{# Logarithms, so that a change to a small metric shows beside a large one. #}
{% macro riv_checksum(metrics) %}
    0
    {% for metric in metrics %}
        + case
            when {{ metric.id }} <> 0 and not {{ riv_not_finite(metric.id) }}
            then ln(abs({{ metric.id }})) + 3 * sign({{ metric.id }})
            else 0
        end
    {% endfor %}
{% endmacro %}


{% macro riv_check_times() %}
    {% if riv_is_building() and riv_settings().has_events %}
        {% set query %}
            select 'riv_assignments has rows with no assigned_at, such as in experiment ' || experiment_id
                || '. Event windows start there: fill or remove those rows.' as message
            from {{ this }}
            where is_stale and n_untimed > 0
        {% endset %}
        {% do riv_fail_on_rows(query, undo=true) %}
    {% endif %}
{% endmacro %}


{# A partial run must not store sums that were made under other settings, or from a sample. #}
{% macro riv_check_same_settings(settings, relation) %}
    {% if riv_is_building() %}
        {% do riv_fail_on_rows(
            "select 'The settings have changed since the units were reduced. Select stg_riv__settings+, with no model left out.' as message from "
            ~ relation.render()
            ~ " where settings_key <> '"
            ~ settings.key
            ~ "'"
        ) %}
    {% endif %}
{% endmacro %}
