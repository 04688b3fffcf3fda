-- The experiments whose split changed as they ran: ramps, dark launches, rollouts and bandits.
-- Early units differ from late ones, so their arms must be compared period by period.
--
-- For each arm, a likelihood-ratio test compares its share of new units in a stretch of time with
-- its share outside that stretch.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
with
    lengths as (select experiment_number, period_length from {{ ref("int_riv__experiments") }}),

    counts as (
        select
            exposures.experiment_number,
            exposures.arm_number,
            exposures.assigned_at - exposures.assigned_at % lengths.period_length as period_start,
            count(*) as n
        from (select * from {{ ref("int_riv__exposures") }}) as exposures
        inner join lengths on exposures.experiment_number = lengths.experiment_number
        where exposures.arm_number > 0
        group by 1, 2, 3
    ),

    periods as (
        select experiment_number, period_start, sum(n) as n
        from counts
        group by experiment_number, period_start
    ),

    arms as (
        select experiment_number, arm_number, sum(n) as n
        from counts
        group by experiment_number, arm_number
    ),

    experiments as (
        select experiment_number, sum(n) as n, count(*) as n_periods
        from periods
        group by experiment_number
    ),

    -- An arm's absence from a period is evidence too, so this has a row for it.
    grid as (
        select
            arms.experiment_number,
            arms.arm_number,
            periods.period_start,
            {{ riv_as_double("coalesce(counts.n, 0)") }} as arm_in_period,
            {{ riv_as_double("periods.n") }} as all_in_period,
            {{ riv_as_double("arms.n") }} as arm_total,
            {{ riv_as_double("experiments.n") }} as total,
            experiments.n_periods
        from arms
        inner join periods on arms.experiment_number = periods.experiment_number
        inner join experiments on arms.experiment_number = experiments.experiment_number
        left join
            counts
            on arms.experiment_number = counts.experiment_number
            and arms.arm_number = counts.arm_number
            and periods.period_start = counts.period_start
    ),

    so_far as (
        select
            *,
            sum(arm_in_period) over earlier as arm_so_far,
            sum(all_in_period) over earlier as all_so_far
        from grid
        window
            earlier as (
                partition by experiment_number, arm_number
                order by period_start
                rows unbounded preceding
            )
    )

-- Taking the largest of k tests raises a bar by 2 ln(k). Together, these split about one steady
-- experiment in a thousand (benchmarks/exposures).
select so_far.experiment_number, lengths.period_length
from so_far
inner join lengths on so_far.experiment_number = lengths.experiment_number
group by so_far.experiment_number, lengths.period_length
having
    -- Everything up to some period, against everything after it: a lasting change.
    max({{ riv_likelihood_ratio("arm_so_far", "all_so_far", "arm_total", "total") }})
    > 16 + 2 * ln(max(arm_number))
    -- One period against the rest: a brief one.
    or max({{ riv_likelihood_ratio("arm_in_period", "all_in_period", "arm_total", "total") }})
    > 16 + 2 * ln(max(arm_number) * max(n_periods))
