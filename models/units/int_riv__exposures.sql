-- One row for each unit in each experiment that this run reduces, with the arm and the time of
-- its first exposure. That arm is random, whatever the unit was shown later.
--
-- arm_number is 0 for a unit that has two arms at its first moment, or two arms and no times.
-- It is -1 for a unit that was exposed only outside the experiment's dates.
-- Units with no time share an assigned_at after all others. s1, s2 and so on are its segments
-- at that first moment.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{# The base is above the limit on arms. Times the last moment, it fits in 64 bits. #}
{% set arms_base, last_moment = 1024, riv_last_moment() %}
{% set attributes = (
    riv_unit_attributes(riv_settings(), "assignments") | map(attribute="id") | list
) %}
{% set untimed, outside = last_moment + 1, last_moment + 2 %}
with
    experiments as (select * from {{ ref("int_riv__experiments") }} where is_stale),

    arms as (
        select arms.*, experiments.starts_at, experiments.ends_at
        from (select * from {{ ref("stg_riv__arms") }} where has_ids) as arms
        inner join experiments on arms.experiment_id = experiments.experiment_id
    ),

    logged as (
        select
            assignments.unit_id,
            arms.experiment_number,
            arms.arm_number,
            {% for id in attributes %} assignments.{{ id }}, {% endfor %}
            case
                when assignments.assigned_at is null
                then {{ untimed }}
                when
                    assignments.assigned_at < arms.starts_at
                    or assignments.assigned_at >= arms.ends_at
                then {{ outside }}
                else least(greatest(assignments.assigned_at, 0), {{ last_moment }})
            end as moment
        from (select * from {{ ref("stg_riv__assignments") }}) as assignments
        inner join
            arms
            on assignments.raw_experiment_id = arms.raw_experiment_id
            and assignments.raw_arm_id = arms.raw_arm_id
        where assignments.unit_id is not null
    ),

    -- With the arm written into the last digits of the moment, `min` finds the first moment and
    -- its lowest arm. With the arm counted backwards, it finds the highest. This takes half the
    -- time of numbering the rows.
    firsts as (
        select
            unit_id,
            experiment_number,
            {% for id in attributes %}
                min(moment * {{ arms_base }} + {{ id }}) as {{ id }},
            {% endfor %}
            min(moment * {{ arms_base }} + arm_number) as with_lowest_arm,
            min(moment * {{ arms_base }} + ({{ arms_base }} - arm_number)) as with_highest_arm
        from logged
        group by unit_id, experiment_number
    ),

    unpacked as (
        select
            unit_id,
            experiment_number,
            {% for id in attributes %}
                cast({{ id }} % {{ arms_base }} as int) as {{ id }},
            {% endfor %}
            {{ riv_divide("with_lowest_arm", arms_base) }} as assigned_at,
            cast(with_lowest_arm % {{ arms_base }} as int) as lowest_arm,
            {{ arms_base }} - cast(with_highest_arm % {{ arms_base }} as int) as highest_arm
        from firsts
    )

select
    unit_id,
    experiment_number,
    case
        when assigned_at = {{ outside }}
        then -1
        when lowest_arm <> highest_arm
        then 0
        else lowest_arm
    end as arm_number,
    {% for id in attributes %} {{ id }}, {% endfor %}
    assigned_at
from unpacked
