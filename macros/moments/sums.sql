{# The one scan of the units: counts, means and co-moments for each arm and state.

   arms     a query for the rows of stg_riv__arms to reduce
   centers  a query for earlier sums. Their means are subtracted before any product, which is
            slower but loses no precision
   is_repeated  whether riv_outcomes has exact copies of rows, to count once
#}
{% macro riv_reduce(settings, arms, centers=none, is_repeated=false) %}
    {% set plan = settings.plan %}
    {% set positions = range(1, plan.metrics | length + 1) %}
    {% set states = [] %}
    {% for _ in plan.populations | batch(30) %}
        {% do states.append("state" ~ loop.index) %}
    {% endfor %}
    with
        arms as ({{ arms }}),

        experiments as (
            select distinct experiment_key, experiment_id, is_final from arms
        ),

        units as ({{ riv_units(settings, is_repeated) }}),

        capped as ({{ riv_capped(plan, states) }}),

        {% if centers %}
            centers as (
                select
                    arm_key as center_key
                    {% for state in states %}
                        , {{ riv_item("states", loop.index) }} as center_{{ state }}
                    {% endfor %}
                    {% for i in positions %}
                        , {{ riv_item("means", i) }} as c{{ i }}
                    {% endfor %}
                from ({{ centers }}) as earlier
            ),
        {% endif %}

        {% set centered = {} %}
        {% for i in positions %}
            {% do centered.update(
                {
                    i: (
                        "(m" ~ i ~ " - coalesce(c" ~ i ~ ", 0))"
                        if centers
                        else "m" ~ i
                    )
                }
            ) %}
        {% endfor %}
        {% set means, comoments = [], [] %}
        {% for i in positions %}
            {% do means.append(
                "sum("
                ~ centered[i]
                ~ ") / count(*)"
                ~ (" + coalesce(max(c" ~ i ~ "), 0)" if centers else "")
            ) %}
        {% endfor %}
        {% for a, b in plan.pairs %}
            {% do comoments.append(
                "sum("
                ~ centered[a]
                ~ " * "
                ~ centered[b]
                ~ ") - sum("
                ~ centered[a]
                ~ ") * sum("
                ~ centered[b]
                ~ ") / count(*)"
            ) %}
        {% endfor %}
        sums as (
            select
                arm_key,
                {{ riv_array(states) }} as states,
                count(*) as n,
                sum(n_rows) as n_rows,
                sum(lacks_row) as n_without_row,
                max(n_experiments) > 1 as has_shared_units,
                {{ riv_array(means) }} as means,
                {{ riv_array(comoments) }} as comoments
            from capped
            {% if centers %}
                left join
                    centers on arm_key = center_key
                    {% for state in states %}
                        and {{ state }} = center_{{ state }}
                    {% endfor %}
            {% endif %}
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
        experiments
        on sums.arm_key - sums.arm_key % {{ 2 ** riv_arm_bits() }}
        = experiments.experiment_key
    left join arms on sums.arm_key = arms.arm_key
{% endmacro %}


{# One row for each unit in each experiment: its arm, its state and its metrics. #}
{% macro riv_units(settings, is_repeated) %}
    {% set plan = settings.plan %}
    {% set is_timed = plan.metrics | selectattr("event") | list | length > 0 %}
    {% set has_columns = plan.metrics | selectattr("column") | list | length > 0 %}
    {% set is_by_experiment = (
        has_columns and "experiment_id" in settings.inputs.outcomes.columns
    ) %}
    {% set is_listed = (
        target.type == "duckdb" and not is_timed and not is_by_experiment
    ) %}
    with
        assignments as ({{ riv_keyed_assignments(settings, is_timed) }}),

        exposures as (
            {{
                (
                    riv_listed_exposures()
                    if is_listed
                    else riv_exposures(is_timed, has_columns and not is_by_experiment)
                )
            }}
        ),

        {% if is_timed %} timed as ({{ riv_event_metrics(settings) }}), {% endif %}

        {% if has_columns %}
            outcomes as (
                select
                    {{ "distinct" if is_repeated }} outcomes.* {{ ", experiments.experiment_key" if is_by_experiment }}
                from ({{ riv_outcome_rows(settings) }}) as outcomes
                {% if is_by_experiment %}
                    inner join
                        experiments
                        on outcomes.experiment_id = experiments.experiment_id
                {% endif %}
            ),
        {% endif %}

        joined as (
            select
                members.arm_key,
                members.n_rows,
                members.n_experiments,
                {{
                    (
                        "case when outcomes.unit_id is null then 1 else 0 end"
                        if has_columns
                        else "0"
                    )
                }} as lacks_row
                {% for metric in plan.metrics %}
                    {% set name = "m" ~ loop.index %}
                    {% if metric.event %}
                        , members.{{ name }}, members.is_mature{{ loop.index }}
                    {% elif plan.fills_zeros %}
                        ,
                        case
                            when outcomes.unit_id is null
                            then 0
                            else outcomes.{{ name }}
                        end as {{ name }}
                    {% else %}, outcomes.{{ name }}
                    {% endif %}
                {% endfor %}
            from {{ "timed" if is_timed else "exposures" }} as members
            {% if has_columns %}
                left join
                    outcomes on members.unit_id = outcomes.unit_id
                    {{ "and members.experiment_key = outcomes.experiment_key" if is_by_experiment }}
            {% endif %}
        ),

        stated as (
            select
                *
                {% for populations in plan.populations | batch(30) %}
                    ,
                    cast(0 as bigint)
                    {% for population in populations %}
                        + {{ riv_reason_code(plan, population) }}
                        * cast(
                            {{ 2 ** riv_state_place(plan, population)[1] }} as bigint
                        )
                    {% endfor %} as state{{ loop.index }}
                {% endfor %}
            from joined
        )

    select * {{ "replace (unnest(arm_key) as arm_key)" if is_listed }}
    from stated
{% endmacro %}


{# Why a unit is left out of a population, as a code from riv_reasons; 0 if it is in. #}
{% macro riv_reason_code(plan, population) %}
    {% set codes, tests = riv_reasons(), {
        "no_outcomes_row": [],
        "immature": [],
        "missing_metric": [],
    } %}
    {% for i in population %}
        {% if plan.metrics[i - 1].event %}
            {% do tests.immature.append("not is_mature" ~ i) %}
        {% else %}
            {% do tests.missing_metric.append("m" ~ i ~ " is null") %}
            {% do tests.update(
                no_outcomes_row=[] if plan.fills_zeros else ["lacks_row = 1"]
            ) %}
        {% endif %}
    {% endfor %}
    case
        {% for reason in ["immature", "no_outcomes_row", "missing_metric"] if tests[reason] %}
            when {{ tests[reason] | join(" or ") }} then {{ codes[reason] }}
        {% endfor %}
        else 0
    end
{% endmacro %}


{# The CTE `units` with caps applied. A percentile is taken over an experiment's non-zero values,
   so that a rare metric is not capped to zero. A cap hides no NaN or infinity from the checks. #}
{% macro riv_capped(plan, states) %}
    {% set stride = 2 ** riv_arm_bits() %}
    select
        arm_key,
        n_rows,
        n_experiments,
        lacks_row,
        {{ states | join(", ") }}
        {% for metric in plan.metrics %}
            {% set name = "m" ~ loop.index %}
            {% set cap = "cap" ~ loop.index if metric.quantile else metric.get("cap") %}
            {% if cap is none %}, {{ name }}
            {% else %}
                ,
                case
                    when
                        {{ name }}
                        > {{ cap }} {{ "and " ~ name ~ " <> 0" if metric.quantile }}
                        and not {{ riv_not_finite(name) }}
                    then {{ cap }}
                    else {{ name }}
                end as {{ name }}
            {% endif %}
        {% endfor %}
    from units
    {% if plan.metrics | selectattr("quantile") | list %}
        left join
            (
                select
                    arm_key - arm_key % {{ stride }} as experiment_key
                    {% for metric in plan.metrics %}
                        {% if metric.quantile %}
                            ,
                            percentile_cont({{ metric.quantile }}) within group (
                                order by nullif(m{{ loop.index }}, 0)
                            ) as cap{{ loop.index }}
                        {% endif %}
                    {% endfor %}
                from units
                where arm_key % {{ stride }} > 0
                group by 1
            ) as caps
            on arm_key - arm_key % {{ stride }} = caps.experiment_key
    {% endif %}
{% endmacro %}
