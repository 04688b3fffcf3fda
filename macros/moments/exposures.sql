{# An arm's key is its experiment's key, a multiple of 2 to this power, plus its number from 1.
   The experiment's own key stands for the units that were seen in two of its arms. #}
{% macro riv_arm_bits() %} {{ return(20) }} {% endmacro %}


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


{# One row for each unit in each experiment. n_rows counts the assignment rows behind it. #}
{% macro riv_exposures(is_timed, counts_experiments) %}
    select
        unit_id,
        experiment_key,
        case when min(arm_key) = max(arm_key) then min(arm_key) else experiment_key end as arm_key,
        {% if is_timed %} min(assigned_at) as assigned_at, {% endif %}
        {{ "count(*) over (partition by unit_id)" if counts_experiments else "1" }}
        as n_experiments,
        count(*) as n_rows
    from assignments
    group by unit_id, experiment_key
{% endmacro %}


{# The same for DuckDB, but one row for each unit, with a list of its arms' keys. Hash tables
   then hold units rather than assignments, which halves the time. #}
{% macro riv_listed_exposures() %}
    {% set bits = riv_arm_bits() %}
    with
        listed as (
            select unit_id, list(arm_key) as logged, count(*) as n_rows
            from assignments
            group by unit_id
        ),

        -- The search below is quicker than hashing only while a list is short.
        shortened as (
            select
                unit_id,
                n_rows,
                case when n_rows > 100 then list_distinct(logged) else logged end as arm_keys
            from listed
        ),

        numbered as (select *, [key >> {{ bits }} for key in arm_keys] as tests from shortened),

        -- A repeat of an arm becomes NULL, and another arm minus its experiment's number.
        marked as (
            select
                unit_id,
                n_rows,
                [
                    case
                        when list_position(tests, key >> {{ bits }}) = i
                        then key
                        when arm_keys[list_position(tests, key >> {{ bits }})] <> key
                        then - (key >> {{ bits }})
                    end
                    for key,
                    i in arm_keys
                ] as marks
            from numbered
        )

    select
        unit_id,
        case
            when list_min(marks) > 0
            then marks
            else
                [
                    case
                        when key < 0
                        then null
                        when list_contains(marks, - (key >> {{ bits }}))
                        then key >> {{ bits }} << {{ bits }}
                        else key
                    end
                    for key in marks
                ]
        end as arm_key,
        list_count(marks) as n_experiments,
        n_rows / len(marks) as n_rows
    from marked
{% endmacro %}
