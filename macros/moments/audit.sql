{# The first scan trusts that riv_outcomes has one row for each unit, and that no mean dwarfs its
   spread. Both show in its sums at no cost, and only what failed is scanned again. #}
{% macro riv_audited_sums(settings, arms, sums) %}
    {% set is_repeated, is_imprecise = (
        riv_audit(settings.plan, arms, sums) if riv_is_building() else (false, false)
    ) %}
    {% set first_scan = "select * from " ~ sums %}
    {% if is_repeated %}
        {% do riv_check_outcome_conflicts(settings) %}
        {{
            riv_reduce(
                settings, riv_scan(settings, arms, "is_stale"), first_scan, is_repeated=true
            )
        }}
    {% elif is_imprecise %}
        {% set is_suspect = (
            "experiment_id in (" ~ riv_imprecise_experiments(settings.plan, sums) ~ ")"
        ) %}
        {% set scan = riv_scan(settings, arms, "is_stale and " ~ is_suspect) %}
        {{ first_scan }}
        where not {{ is_suspect }}
        union all
        select *
        from ({{ riv_reduce(settings, scan, first_scan) }}) as rescanned
    {% else %} {{ first_scan }}
    {% endif %}
{% endmacro %}


{# A query for the experiments in which a variance lost more than four of its sixteen digits. #}
{% macro riv_imprecise_experiments(plan, sums) %}
    select experiment_id
    from {{ sums }}
    where n > 1 and arm_id is not null
    group by experiment_id, arm_id
    having
        {% for a, b in plan.pairs %}
            {% if a == b %}
                {{ "or" if not loop.first }} sum({{ riv_item("comoments", loop.index) }})
                < 1e-4 * sum(n * {{ riv_item("means", a) }} * {{ riv_item("means", a) }})
            {% endif %}
        {% endfor %}
{% endmacro %}


{# (whether the join multiplied any assignment, whether any experiment is imprecise) #}
{% macro riv_audit(plan, arms, sums) %}
    {% set query %}
        select
            case when joined.n_rows > assigned.n_rows + 0.5 then 1 else 0 end as is_repeated,
            imprecise.n_arms
        from (select sum(n_rows) as n_rows from {{ sums }}) as joined
        cross join (select sum(n_rows) as n_rows from {{ arms }} where is_stale) as assigned
        cross join (select count(*) as n_arms from ({{ riv_imprecise_experiments(plan, sums) }}) as found) as imprecise
    {% endset %}
    {% set row = run_query(query)[0] %}
    {{ return((row[0] > 0, row[1] > 0)) }}
{% endmacro %}
