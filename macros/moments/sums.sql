{# The one scan of the units: counts, means and co-moments for each arm and state.

   scan         the arms to reduce, from riv_scan
   centers      a query for earlier sums. Their means are subtracted before any product, which is
                slower but loses no precision
   is_repeated  whether riv_outcomes has exact copies of rows, to count once
#}
{% macro riv_reduce(settings, scan, centers=none, is_repeated=false) %}
    {% set plan, states = settings.plan, [] %}
    {% for _ in plan.populations | batch(30) %}
        {% do states.append("state" ~ loop.index) %}
    {% endfor %}
    {% set carried = (["arm_key", "n_rows", "is_shared", "lacks_row"] + states) | join(", ") %}
    {# Products that do not depend on the arm are taken once for each unit, before the unnest. #}
    {% set is_listed = riv_is_listed(settings) %}
    {% set is_late = (
        is_listed and not centers and not plan.metrics | selectattr("quantile") | list
    ) %}
    {% set unnested = "* replace (unnest(arm_key) as arm_key)" %}
    with
        arms as ({{ scan.arms }}),

        experiments as (select distinct experiment_key, experiment_id, is_final from arms),

        units as (
            {% for batch in scan.batches %}
                select {{ unnested if is_listed and not is_late else "*" }}
                from
                    ({{ riv_units(settings, scan, batch, is_repeated) }}) as units
                    {{ "union all" if not loop.last }}
            {% endfor %}
        ),

        capped as ({{ riv_capped(plan, carried, 2**scan.bits) }}),

        {% if centers %}
            centered as ({{ riv_centered(plan, carried, states, centers) }}),
        {% endif %}

        {% if is_late %}
            products as (
                select
                    *
                    {% for a, b in plan.pairs %}
                        , m{{ a }} * m{{ b }} as p{{ loop.index }}
                    {% endfor %}
                from capped
            ),

            members as (select {{ unnested }} from products),
        {% endif %}

        {% set means, comoments = [], [] %}
        {% for _ in plan.metrics %}
            {% do means.append(
                "sum(m%d) / count(*)" % loop.index
                ~ (" + max(c%d)" % loop.index if centers else "")
            ) %}
        {% endfor %}
        {% for a, b in plan.pairs %}
            {% set product = "p%d" % loop.index if is_late else "m%d * m%d" % (a, b) %}
            {% do comoments.append("sum(%s) - sum(m%d) * sum(m%d) / count(*)" % (product, a, b)) %}
        {% endfor %}
        sums as (
            select
                arm_key,
                {{ riv_array(states) }} as states,
                count(*) as n,
                sum(n_rows) as n_rows,
                sum(lacks_row) as n_without_row,
                bool_or(is_shared) as has_shared_units,
                {{ riv_array(means) }} as means,
                {{ riv_array(comoments) }} as comoments
            from {{ "members" if is_late else "centered" if centers else "capped" }}
            group by arm_key, {{ states | join(", ") }}
        )

    select
        experiments.experiment_id,
        arms.arm_id,
        sums.arm_key,
        sums.states,
        sums.n,
        {{ riv_as_double("sums.n_rows") }} as n_rows,
        cast(sums.n_without_row as bigint) as n_without_row,
        sums.has_shared_units,
        sums.means,
        sums.comoments,
        experiments.is_final
    from sums
    left join
        experiments on sums.arm_key - sums.arm_key % {{ 2**scan.bits }} = experiments.experiment_key
    left join arms on sums.arm_key = arms.arm_key
{% endmacro %}


{# The CTE `capped` less the earlier means of each arm and state, which it keeps as c1, c2, ... #}
{% macro riv_centered(plan, carried, states, centers) %}
    select
        {{ carried }}
        {% for _ in plan.metrics %}
            {% set center = "coalesce(" ~ riv_item("centers.means", loop.index) ~ ", 0)" %},
            m{{ loop.index }} - {{ center }} as m{{ loop.index }},
            {{ center }} as c{{ loop.index }}
        {% endfor %}
    from capped
    left join
        (select arm_key as center_key, states, means from ({{ centers }}) as earlier) as centers
        on arm_key = center_key
        {% for state in states %}
            and {{ state }} = {{ riv_item("centers.states", loop.index) }}
        {% endfor %}
{% endmacro %}
