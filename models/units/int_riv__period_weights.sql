-- For each population, how many units of each arm and period are in it, and what the period weighs.
--
-- Where the split changed, every arm takes the same weighted average over periods, so that no arm
-- has more early units than another. Periods that lack an arm get no weight.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings, profile = riv_settings(), riv_profile() %}
with
    populations as ({{ riv_population_rows(settings, profile) }}),

    cells as (
        select
            populations.population,
            sums.experiment_number,
            sums.arm_number,
            sums.period_start,
            {{ riv_as_double("sum(sums.n)") }} as n
        from (select * from {{ ref("int_riv__sums") }}) as sums
        inner join
            populations on sums.pass = populations.pass and {{ riv_is_in_segment("populations") }}
        where sums.arm_number > 0 and {{ riv_item("sums.reasons", "populations.place") }} = 0
        group by 1, 2, 3, 4
    ),

    periods as (
        select
            population,
            experiment_number,
            period_start,
            sum(n) as n,
            sum(case when arm_number = 1 then n else 0 end) / sum(n) as share,
            -- With two arms this is 2 n1 n2 / (n1 + n2), the weight that gives their difference the
            -- least variance. With one arm it is zero.
            case when period_start = -1 then 1 else sum(n) - sum(n * n) / sum(n) end as weight
        from cells
        group by population, experiment_number, period_start
    ),

    neighbours as (
        select
            *,
            share - lag(share) over in_order as step_in,
            (lead(share) over in_order) - share as step_out
        from periods
        window in_order as (partition by population, experiment_number order by period_start)
    ),

    -- A period in the middle of a step holds units from both splits. The first has no neighbour
    -- before it, and is taken to be in a step if it is unlike the second.
    steps as (
        select
            *,
            count(*) over (partition by population, experiment_number) as n_periods,
            -- Five points, plus three standard errors of an even share.
            0.05 + 1.5 / sqrt(n) as clear_step
        from neighbours
    ),

    usable as (
        select *, sum(weight) over (partition by population, experiment_number) as total_weight
        from steps
        where
            case
                when weight < 1e-9
                then false
                when step_in is null and n_periods > 2 and abs(step_out) > 1.5 * clear_step
                then false
                when step_in * step_out > 0 and least(abs(step_in), abs(step_out)) > clear_step
                then false
                -- From none to all.
                when abs(step_in + step_out) > 0.9 and n >= 10
                then false
                else true
            end
    ),

    weighted as (
        select
            cells.*,
            usable.weight,
            sum(usable.weight) over (
                partition by cells.population, cells.experiment_number, cells.arm_number
            )
            / usable.total_weight as presence
        from cells
        inner join
            usable
            on cells.population = usable.population
            and cells.experiment_number = usable.experiment_number
            and cells.period_start = usable.period_start
    ),

    -- An arm that ran only briefly is left out, or it would cost the others all their periods.
    lasting as (
        select
            *,
            count(*) over (
                partition by population, experiment_number, period_start
            ) as n_arms_present,
            dense_rank() over (
                partition by population, experiment_number order by arm_number
            ) as arm_rank
        from weighted
        where presence > 0.5
    ),

    complete as (
        select
            *,
            n_arms_present
            = max(arm_rank) over (partition by population, experiment_number) as has_every_arm
        from lasting
    )

select
    population,
    experiment_number,
    arm_number,
    period_start,
    n,
    weight / sum(weight) over (partition by population, experiment_number, arm_number) as weight
from complete
where has_every_arm
