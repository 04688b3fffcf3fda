{# unit_id in one type for every input: text, unless the inputs' types compare without loss. #}
{% macro riv_unit_id(inputs, name) %}
    {% set columns = [] %}
    {% for input in [inputs.assignments, inputs.outcomes, inputs.events] if input %}
        {% do columns.append(input.columns.unit_id) %}
    {% endfor %}
    {% set column = inputs[name].columns.unit_id %}
    {% set is_one_kind = columns | map(attribute="kind") | unique | list | length == 1 %}
    {{ return(column.sql if is_one_kind else riv_as_text(column.sql)) }}
{% endmacro %}


{# The rows of riv_assignments that belong to the CTE `arms`, with integer keys. #}
{% macro riv_keyed_assignments(settings, is_timed) %}
    {% set input = settings.inputs.assignments %}
    select
        assignments.unit_id,
        arms.experiment_key,
        arms.arm_key
        {% if is_timed %}, assignments.assigned_at{% endif %}
    from
        (
            select
                {{ input.columns.experiment_id.sql }} as raw_experiment_id,
                {{ input.columns.arm_id.sql }} as raw_arm_id,
                {{ riv_unit_id(settings.inputs, "assignments") }} as unit_id
                {% if is_timed %}
                    , {{ riv_micros(input.columns.assigned_at) }} as assigned_at
                {% endif %}
            from {{ input.relation }}
        ) as assignments
    inner join
        arms
        on assignments.raw_experiment_id = arms.raw_experiment_id
        and assignments.raw_arm_id = arms.raw_arm_id
    where assignments.unit_id is not null
{% endmacro %}


{# One row for each unit in each experiment. A unit in two arms gets the experiment's own key.
   n_rows counts the assignment rows behind it, and is_shared says that it is in other experiments. #}
{% macro riv_exposures(is_timed, checks_sharing) %}
    select
        unit_id,
        experiment_key,
        case when min(arm_key) = max(arm_key) then min(arm_key) else experiment_key end as arm_key,
        {% if is_timed %} min(assigned_at) as assigned_at, {% endif %}
        {{ "count(*) over (partition by unit_id) > 1" if checks_sharing else "false" }}
        as is_shared,
        count(*) as n_rows
    from assignments
    group by unit_id, experiment_key
{% endmacro %}


{# The same for DuckDB, but one row for each unit, with a list of its arms' keys. Hash tables
   then hold units rather than assignments, and the join is done once for each unit. #}
{% macro riv_listed_exposures(inputs, scan) %}
    {% set bits = scan.bits %}
    {% set first = "list_position(experiments, key >> " ~ bits ~ ")" %}
    with
        listed as (
            select unit_id, list(arm_key) as logged
            from (select unit_id, arm_key from assignments {{ riv_gathering_order(inputs, scan) }})
            group by unit_id
        ),

        -- The search below is quicker than hashing only while a list is short.
        shortened as (
            select
                unit_id,
                len(logged) as n_rows,
                case when len(logged) > 100 then list_distinct(logged) else logged end as arm_keys
            from listed
        ),

        numbered as (
            select *, [key >> {{ bits }} for key in arm_keys] as experiments from shortened
        ),

        -- After an experiment's first row, the same arm becomes NULL and another arm negative.
        marked as (
            select
                *,
                [
                    case
                        when {{ first }} = i then key when arm_keys[{{ first }}] <> key then -1
                    end for key,
                    i in arm_keys
                ] as marks
            from numbered
        )

    select
        unit_id,
        case
            when list_contains(marks, -1)
            then
                [
                    case
                        when key < 0
                        then null
                        when
                            len(
                                [
                                    1 for other
                                    in arm_keys if other >> {{ bits }}
                                    = key >> {{ bits }}
                                    and other <> key
                                ]
                            )
                            > 0
                        then key >> {{ bits }} << {{ bits }}
                        else key
                    end
                    for key in marks
                ]
            else marks
        end as arm_key,
        case
            when experiments[1] <> experiments[-1]
            then true
            else list_min(experiments) < list_max(experiments)
        end as is_shared,
        n_rows / len(marks) as n_rows
    from marked
{% endmacro %}


{# Building lists from scattered rows waits on memory for longer than a sort takes. The sort does
   not pay where rows already come unit by unit, or where units have few rows each. #}
{% macro riv_gathering_order(inputs, scan) %}
    {% set column = inputs.assignments.columns.unit_id %}
    {% set query %}
        select
            2 * count(distinct unit_id) < count(*)
            or {{ scan.n_rows }} < 3 * (select count(*) from {{ inputs.outcomes.relation }})
        from (select {{ column.sql }} as unit_id from {{ inputs.assignments.relation }} limit 10000)
    {% endset %}
    {% if riv_is_building() and not run_query(query)[0][0] %}
        order by {{ "unit_id" if column.kind == "integer" else "(hash(unit_id) % 1024)::smallint" }}
    {% endif %}
{% endmacro %}
