{# An input's rows, with ids as text, numbers as doubles and NULL for absent columns. #}
{% macro riv_summary_rows(input, ids, numbers) %}
    {% set as_of = input.columns.as_of %}
    select
        {% for name in ids %}
            {{ riv_as_text(input.columns[name].sql if name in input.columns else "'treatment'") }}
            as {{ name }},
        {% endfor %}
        {% for name in numbers %} {{ riv_number(input.columns[name]) }} as {{ name }}, {% endfor %}
        {% if not as_of %} 0
        {% elif as_of.kind == "text" %} cast({{ as_of.sql }} as timestamp)
        {% else %} {{ as_of.sql }}
        {% endif %} as as_of
    from {{ input.relation }}
{% endmacro %}


{# One row for each `snapshot` and arm, from the snapshot's latest as_of. All arms must cover the
   same period, so an arm that this snapshot lacks gets NULLs. Copies count once. #}
{% macro riv_latest(rows, snapshot, numbers) %}
    {% set keys = (snapshot + ["arm_id"]) | join(", ") %}
    select
        {{ keys }},
        {% for name in numbers %}
            max(case when is_latest then {{ name }} end) as {{ name }},
        {% endfor %}
        coalesce(
            {% for name in numbers %}
                {% set value = "(case when is_latest then " ~ name ~ " end)" %}
                {{ "or" if not loop.first }} max{{ value }} - min{{ value }}
                > 1e-12 * abs(max{{ value }})
            {% endfor %},
            false
        ) as is_conflict
    from
        (
            select
                *,
                as_of is null
                or as_of = max(as_of) over (partition by {{ snapshot | join(", ") }}) as is_latest
            from {{ rows }}
        ) as dated
    group by {{ keys }}
{% endmacro %}


{# A table of pairs of metrics, under the analyses' names and with each pair in one order. #}
{% macro riv_ordered_pairs(settings, input, ids, number) %}
    select
        {% for name in ["experiment_id", "arm_id"] %}
            {{ "given." ~ name if name in ids else riv_as_text("null") }} as {{ name }},
        {% endfor %}
        least(a.name, b.name) as metric_a,
        greatest(a.name, b.name) as metric_b,
        given.{{ number }} as amount,
        given.as_of
    from ({{ riv_summary_rows(input, ids + ["metric_a", "metric_b"], [number]) }}) as given
    inner join ({{ riv_metric_sources(settings) }}) as a on given.metric_a = a.source_name
    inner join ({{ riv_metric_sources(settings) }}) as b on given.metric_b = b.source_name
    where a.name <> b.name
{% endmacro %}


{# The metrics, ratios apart, that each analysis needs. #}
{% macro riv_members(settings) %}
    {% set rows = [] %}
    {% for analysis in settings.analyses %}
        {% for metric, family in riv_families(analysis).items() %}
            {% do rows.append([analysis.name, metric, family]) %}
        {% endfor %}
    {% endfor %}
    {{ riv_values(["analysis", "metric", "family"], rows) }}
{% endmacro %}
