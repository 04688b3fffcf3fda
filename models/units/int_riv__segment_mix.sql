-- Each arm's mix of segments, as numbers of units. Periods are weighed as for the whole, so that
-- arms have the same mix unless treatment moves it, even where early units are of another kind.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
with
    populations as ({{ riv_population_rows(riv_settings(), riv_profile()) }}),

    weights as (
        select
            weights.*,
            populations.definition,
            1 / sum(weight * weight / n) over (
                partition by weights.population, experiment_number, arm_number
            ) as arm_size
        from (select * from {{ ref("int_riv__period_weights") }}) as weights
        inner join populations on weights.population = populations.population
        where populations.kind = 'whole'
    )

select
    segments.definition,
    segments.segment,
    weights.experiment_number,
    weights.arm_number,
    round(sum(weights.arm_size * weights.weight * sums.n / weights.n) + 1e-6) as n
from weights
inner join
    populations as segments on weights.definition = segments.definition and segments.kind = 'fit'
inner join
    (select * from {{ ref("int_riv__sums") }}) as sums
    on segments.pass = sums.pass
    and segments.segment_number = sums.segment_number
    and weights.experiment_number = sums.experiment_number
    and weights.arm_number = sums.arm_number
    and weights.period_start = sums.period_start
where {{ riv_item("sums.reasons", "segments.place") }} = 0
group by 1, 2, 3, 4
