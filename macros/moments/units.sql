{# Whether a unit's metrics are the same in all its experiments, on an engine with quick lists. #}
{% macro riv_is_listed(settings) %}
    {{
        return(
            target.type == "duckdb"
            and not settings.plan.metrics | selectattr("event") | list
            and "experiment_id" not in settings.inputs.outcomes.columns
        )
    }}
{% endmacro %}


{# One row for each unit in each experiment: its arm, its state and its metrics. If listed,
   one row for each unit. #}
{% macro riv_units(settings, scan, batch, is_repeated) %}
    {% set plan = settings.plan %}
    {% set is_timed = plan.metrics | selectattr("event") | list | length > 0 %}
    {% set has_columns = plan.metrics | selectattr("column") | list | length > 0 %}
    {% set is_by_experiment = has_columns and "experiment_id" in settings.inputs.outcomes.columns %}
    {% set is_listed = riv_is_listed(settings) %}
    with
        assignments as ({{ riv_keyed_assignments(settings, is_timed) }} and {{ batch }}),

        exposures as (
            {{
                (
                    riv_listed_exposures(settings.inputs, scan)
                    if is_listed
                    else riv_exposures(is_timed, has_columns and not is_by_experiment)
                )
            }}
        ),

        {% if is_timed %}
            timed as ({{ riv_event_metrics(settings, riv_in_batch(scan, batch)) }}),
        {% endif %}

        {% if has_columns %}
            outcomes as (
                select
                    {{ "distinct" if is_repeated }} outcomes.* {{ ", experiments.experiment_key" if is_by_experiment }}
                from ({{ riv_outcome_rows(settings) }}) as outcomes
                {% if is_by_experiment %}
                    inner join experiments on outcomes.experiment_id = experiments.experiment_id
                {% endif %}
                where
                    {{ riv_in_batch(scan, batch) }}
                    {# DuckDB takes any filter to leave few rows, so it hashes these, not the lists. #}
                    {{ "and hash(unit_id) % 1 = 0" if is_listed and not scan.is_partial }}
            ),
        {% endif %}

        joined as (
            select
                members.arm_key,
                members.n_rows,
                members.is_shared,
                {{
                    (
                        "case when outcomes.unit_id is null then 1 else 0 end"
                        if has_columns
                        else "0"
                    )
                }} as lacks_row
                {% for metric in plan.metrics %}
                    {% set name = "m" ~ loop.index %}
                    {% if metric.event %}, members.{{ name }}, members.is_mature{{ loop.index }}
                    {% elif plan.fills_zeros %}
                        ,
                        case
                            when outcomes.unit_id is null then 0 else outcomes.{{ name }}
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
        )

    select
        *
        {% for populations in plan.populations | batch(30) %}
            ,
            cast(0 as bigint)
            {% for population in populations %}
                + {{ riv_reason_code(plan, population) }}
                * cast({{ 2 ** riv_state_place(plan, population)[1] }} as bigint)
            {% endfor %} as state{{ loop.index }}
        {% endfor %}
    from joined
{% endmacro %}


{# Why a unit is left out of a population, as a code from riv_reasons; 0 if it is in. #}
{% macro riv_reason_code(plan, population) %}
    {% set codes, tests = riv_reasons(), {
        "no_outcomes_row": [],
        "immature": [],
        "missing_metric": [],
    } %}
    {% for i in population %}
        {% if plan.metrics[i - 1].event %} {% do tests.immature.append("not is_mature" ~ i) %}
        {% else %}
            {% do tests.missing_metric.append("m" ~ i ~ " is null") %}
            {% do tests.update(no_outcomes_row=[] if plan.fills_zeros else ["lacks_row = 1"]) %}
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
{% macro riv_capped(plan, carried, stride) %}
    select
        {{ carried }}
        {% for metric in plan.metrics %}
            {% set name = "m" ~ loop.index %}
            {% set cap = "cap" ~ loop.index if metric.quantile else metric.get("cap") %}
            {% if cap is none %}, {{ name }}
            {% else %}
                ,
                case
                    when
                        {{ name }} > {{ cap }} {{ "and " ~ name ~ " <> 0" if metric.quantile }}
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
