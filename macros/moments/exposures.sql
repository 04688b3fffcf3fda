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
    {% set is_one_kind = (
        columns | map(attribute="kind") | unique | list | length == 1
    ) %}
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
        case
            when min(arm_key) = max(arm_key) then min(arm_key) else experiment_key
        end as arm_key,
        {% if is_timed %} min(assigned_at) as assigned_at, {% endif %}
        {{ "count(*) over (partition by unit_id)" if counts_experiments else "1" }}
        as n_experiments,
        count(*) as n_rows
    from assignments
    group by unit_id, experiment_key
{% endmacro %}


{# The same for DuckDB, but one row for each unit, with a list of its arms' keys. Hash tables
   then hold units rather than assignments, which halves the time and bounds the memory. #}
{% macro riv_listed_exposures() %}
    {% set bits = riv_arm_bits() %}
    with
        listed as (
            select
                unit_id,
                list(arm_key) as arm_keys,
                -- As many bits as rows proves that no experiment repeats: most units
                -- skip the sort.
                bit_count(
                    bit_or(1::ubigint << ((experiment_key >> {{ bits }}) & 63)::ubigint)
                )
                = count(*) as is_plain,
                count(*) as n_rows
            from assignments
            group by unit_id
        ),

        sorted as (
            select *, case when not is_plain then list_sort(arm_keys) end as repeated
            from listed
        ),

        distinct_arms as (
            select
                *,
                list_filter(
                    repeated, lambda key, i:key is distinct from repeated[i + 1]
                ) as kept
            from sorted
        ),

        resolved as (
            select
                unit_id,
                n_rows,
                case
                    when is_plain
                    then arm_keys
                    when len(kept) = 1
                    then kept
                    else
                        list_transform(
                            kept,
                            lambda key,
                            i: case
                                when key >> {{ bits }} = kept[i + 1] >> {{ bits }}
                                then null
                                when
                                    i > 1
                                    and key >> {{ bits }} = kept[i - 1] >> {{ bits }}
                                then key >> {{ bits }} << {{ bits }}
                                else key
                            end
                        )
                end as arm_key
            from distinct_arms
        )

    select
        unit_id, arm_key, len(arm_key) as n_experiments, n_rows / len(arm_key) as n_rows
    from resolved
{% endmacro %}
