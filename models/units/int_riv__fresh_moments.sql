-- What this run's sums say about each experiment, in the rows that riv_stored_moments keeps.
-- A definition is an analysis's metrics, whatever the analysis is called. Rows are of five kinds:
--
-- fit, predict  n, the mean of metric_a and its covariance with metric_b, in that population
-- count         how many units are left out of the fit, for each reason, or for none
-- mix           how many are in each segment, where the definition splits them
-- period        how many units arrived in each period, which holds for all definitions
{{ config(enabled=riv_has_units()) }}
{% set settings, profile = riv_settings(), riv_profile() %}
{% set mix = ref("int_riv__segment_mix") %}
with
    sums as (select * from {{ ref("int_riv__sums") }}),

    weights as (select * from {{ ref("int_riv__period_weights") }}),

    populations as ({{ riv_population_rows(settings, profile) }}),

    terms as (select * from {{ ref("int_riv__terms") }}),

    sizes as (
        select population, experiment_number, arm_number, {{ riv_effective_size() }} as n
        from weights
        group by 1, 2, 3
    ),

    -- Predictions need moments of their own only where they have more units than the fit.
    needed as (
        select *
        from
            (
                select
                    sizes.*,
                    populations.definition,
                    populations.kind,
                    populations.place,
                    populations.segment,
                    populations.segment_number,
                    sum(case when populations.kind = 'fit' then - sizes.n else sizes.n end) over (
                        partition by populations.definition, sizes.experiment_number
                    ) as n_extra
                from sizes
                inner join populations on sizes.population = populations.population
            ) as compared
        where kind = 'fit' or n_extra > 0
    ),

    by_period as (
        select
            weights.population,
            weights.experiment_number,
            weights.arm_number,
            terms.term,
            {% if settings.has_buckets %}
                {% set n, total = riv_item("sums.counts", "terms.place_a"), riv_item(
                    "sums.sums", "terms.place_a"
                ) %}
                {{ riv_as_double("sum(" ~ n ~ ")") }} as n,
                {% for bucket in range(riv_n_buckets()) %}
                    sum(case when sums.bucket = {{ bucket }} then {{ n }} end) as n_{{ bucket }},
                    sum(
                        case when sums.bucket = {{ bucket }} then {{ total }} end
                    ) as sum_{{ bucket }},
                {% endfor %}
            {% else %} max(weights.n) as n,
            {% endif %}
            max(weights.weight) as weight,
            {% for side in ["a", "b"] %}
                sum({{ riv_item("sums.sums", "terms.place_" ~ side) }}) as sum_{{ side }},
                sum(
                    {{ riv_item("sums.products", "terms.place_" ~ side ~ side) }}
                ) as square_{{ side }},
            {% endfor %}
            sum({{ riv_item("sums.products", "terms.place_ab") }}) as product
        from weights
        inner join
            needed
            on weights.population = needed.population
            and weights.experiment_number = needed.experiment_number
            and weights.arm_number = needed.arm_number
        inner join terms on weights.population = terms.population
        -- Every row has a match. A left join that needs `terms` stays last: in any other place,
        -- DuckDB would copy the arrays once for each term.
        left join
            sums
            on terms.pass = sums.pass
            and weights.experiment_number = sums.experiment_number
            and weights.arm_number = sums.arm_number
            and weights.period_start = sums.period_start
            and {{ riv_item("sums.reasons", "needed.place") }} = 0
            and {{ riv_is_in_segment("needed") }}
        group by
            weights.population,
            weights.experiment_number,
            weights.arm_number,
            weights.period_start,
            terms.term
    ),

    by_arm as (
        select
            population,
            experiment_number,
            arm_number,
            term,
            {{ riv_effective_size() }} as n,
            sum(n - 1) as freedom,
            sum(weight * sum_a / n) / sum(weight) as centered_mean,
            {% if settings.has_buckets %}
                -- What each bucket adds to the error of that mean.
                {{
                    riv_array_of(
                        "coalesce(sum(weight * (sum_%d - n_%d * (sum_a / n)) / n) / sum(weight), 0)",
                        zip(range(riv_n_buckets()), range(riv_n_buckets())),
                    )
                }}
            {% else %} cast(null as {{ riv_doubles() }})
            {% endif %} as buckets,
            sum(product - sum_a * (sum_b / n)) as comoment,
            1e-11 * sqrt(sum(square_a)) * sqrt(sum(square_b)) as rounding_error
        from by_period
        where n > 0
        group by 1, 2, 3, 4
    ),

    -- What is within rounding error of zero is zero, so that a constant has no variance.
    moments as (
        select
            needed.definition,
            needed.segment,
            needed.kind,
            needed.experiment_number,
            needed.arm_number,
            terms.metric_a,
            terms.metric_b,
            by_arm.n,
            case
                when abs(by_arm.centered_mean + terms.center) < 1e-11 * abs(terms.center)
                then 0
                else by_arm.centered_mean + terms.center
            end as mean,
            case when abs(by_arm.comoment) < by_arm.rounding_error then 0 else by_arm.comoment end
            / nullif(by_arm.freedom, 0) as covariance,
            case when terms.has_buckets then by_arm.buckets end as buckets
        from by_arm
        inner join terms on by_arm.term = terms.term
        inner join
            needed
            on by_arm.population = needed.population
            and by_arm.experiment_number = needed.experiment_number
            and by_arm.arm_number = needed.arm_number
    ),

    reasons as (
        select
            populations.population,
            populations.definition,
            populations.segment,
            sums.experiment_number,
            sums.arm_number,
            case
                when sums.arm_number = 0
                then 'multiple_arms'
                when sums.arm_number = -1
                then 'outside_dates'
                else {{ riv_reason_name(riv_item("sums.reasons", "populations.place")) }}
            end as reason,
            sum(sums.n) as n,
            sum(sums.n_with_row) as n_with_row
        from sums
        inner join
            populations on sums.pass = populations.pass and {{ riv_is_in_segment("populations") }}
        where populations.kind = 'fit'
        group by 1, 2, 3, 4, 5, 6
    ),

    -- What averaging over periods cost an arm is listed as left out.
    counts as (
        select
            reasons.*,
            case
                when reasons.reason is null then reasons.n - coalesce(sizes.n, 0) else 0
            end as n_unmatched
        from reasons
        left join
            sizes
            on reasons.population = sizes.population
            and reasons.experiment_number = sizes.experiment_number
            and reasons.arm_number = sizes.arm_number
    ),

    stacked as (
        select
            definition,
            segment,
            kind,
            experiment_number,
            arm_number,
            {{ riv_as_text("null") }} as reason,
            cast(null as bigint) as period_start,
            metric_a,
            metric_b,
            n,
            cast(null as bigint) as n_with_row,
            mean,
            covariance,
            buckets
        from moments
        union all
        select
            definition,
            segment,
            'count',
            experiment_number,
            arm_number,
            reason,
            null,
            null,
            null,
            n - n_unmatched,
            least(n_with_row, n - n_unmatched),
            null,
            null,
            null
        from counts
        where n > n_unmatched
        union all
        select
            definition,
            segment,
            'count',
            experiment_number,
            arm_number,
            'changing_split',
            null,
            null,
            null,
            n_unmatched,
            greatest(n_with_row - n + n_unmatched, 0),
            null,
            null,
            null
        from counts
        where n_unmatched > 0
        union all
        select
            'periods',
            '',
            'period',
            experiment_number,
            arm_number,
            null,
            period_start,
            null,
            null,
            sum(n),
            {{ "sum(n_with_row)" if settings.has_columns else "null" }},
            null,
            null,
            null
        from sums
        where pass = 1
        group by experiment_number, arm_number, period_start
        {% if riv_unit_attributes(settings) %}
            union all
            select
                definition,
                segment,
                'mix',
                experiment_number,
                arm_number,
                null,
                null,
                null,
                null,
                n,
                null,
                null,
                null,
                null
            from {{ mix }}
        {% endif %}
    ),

    arms as (select * from {{ ref("stg_riv__arms") }}),

    experiments as (select * from {{ ref("int_riv__experiments") }})

select
    experiments.experiment_id,
    arms.arm_id,
    stacked.definition,
    stacked.kind,
    nullif(stacked.segment, '') as segment,
    stacked.reason,
    stacked.period_start,
    stacked.metric_a,
    stacked.metric_b,
    cast(stacked.n as bigint) as n,
    cast(stacked.n_with_row as bigint) as n_with_row,
    stacked.mean,
    stacked.covariance,
    stacked.buckets,
    (select max(settings_key) from sums) as settings_key
from stacked
inner join experiments on stacked.experiment_number = experiments.experiment_number
left join
    arms
    on stacked.experiment_number = arms.experiment_number
    and stacked.arm_number = arms.arm_number
