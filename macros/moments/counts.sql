{# Units by analysis, arm and the reason, if any, that they are left out of its fit. #}
{% macro riv_unit_counts(settings, stored, arms) %}
    {% for analysis in settings.analyses %}
        {% set name = riv_as_text(riv_literal(analysis.name)) %}
        select
            {{ name }} as analysis,
            experiment_id,
            arm_id,
            case
                when arm_id is null
                then 'multiple_arms'
                {% for reason, code in riv_reasons().items() %}
                    when {{ riv_stored_code(settings.plan, analysis.populations.fit) }} = {{ code }}
                    then '{{ reason }}'
                {% endfor %}
            end as reason,
            sum(n) as n_units,
            sum(n_without_row) as n_without_row,
            bool_or(has_shared_units and arm_id is not null) as has_shared_units
        from {{ stored }}
        group by 2, 3, 4
        union all
        select {{ name }}, experiment_id, arm_id, 'missing_id', n_missing_id, 0, false
        from {{ arms }}
        where n_missing_id > 0 {{ "union all" if not loop.last }}
    {% endfor %}
{% endmacro %}


{% macro riv_summary_counts(settings, summaries) %}
    select
        members.analysis,
        summaries.experiment_id,
        summaries.arm_id,
        case
            when count(case when members.metric = summaries.metric then summaries.mean end) = 0
            then 'missing_metric'
        end as reason,
        coalesce(
            max(case when members.metric = summaries.metric then summaries.n end), max(summaries.n)
        ) as n_units,
        0 as n_without_row,
        false as has_shared_units
    from (select * from {{ summaries }}) as summaries
    cross join ({{ riv_members(settings) }}) as members
    group by members.analysis, summaries.experiment_id, summaries.arm_id
{% endmacro %}


{# The metrics, ratios apart, that each analysis needs. #}
{% macro riv_members(settings) %}
    {% set rows = [] %}
    {% for analysis in settings.analyses %}
        {% for metric in analysis.bases.values() | sum(start=[]) | unique(true) %}
            {% do rows.append([analysis.name, metric]) %}
        {% endfor %}
    {% endfor %}
    {{ riv_values(["analysis", "metric"], rows) }}
{% endmacro %}
