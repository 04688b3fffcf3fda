{# Both forms give rows of the CTE `bases`: one for each analysis, purpose, arm and pair of
   metrics, a metric with itself included. #}
{# Pools each arm's stored states into an analysis's populations, by Chan's formula. #}
{% macro riv_unit_bases(settings, stored) %}
    {% set plan = settings.plan %}
    {% set populations, pairs, means, members = [], [], [], [] %}
    {% for analysis in settings.analyses %}
        {% for purpose, population in analysis.populations.items() %}
            {% set word, shift = riv_state_place(plan, population) %}
            {% set id = populations | length %}
            {% do populations.append([id, analysis.name, purpose, word, shift]) %}
            {% for i in population %}
                {% do members.append([id, i, plan.metrics[i - 1].name]) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {% for a, b in plan.pairs %} {% do pairs.append([a, b, loop.index]) %} {% endfor %}
    {% for metric in plan.metrics %}
        {% set mean = riv_item("means", loop.index) %}
        {# Exact when all states agree, so that a constant keeps a variance of zero. #}
        {% do means.append(
            "case when min("
            ~ mean
            ~ ") = max("
            ~ mean
            ~ ") then min("
            ~ mean
            ~ ") else sum(n * "
            ~ mean
            ~ ") / sum(n) end"
        ) %}
    {% endfor %}
    with
        populations as (
            {{
                riv_values(
                    ["population", "analysis", "purpose", "word", "shift"],
                    populations,
                )
            }}
        ),

        members as ({{ riv_values(["population", "i", "metric"], members) }}),

        terms as (
            select
                a.population,
                a.metric as metric_a,
                b.metric as metric_b,
                pairs.i_a,
                pairs.i_b,
                pairs.i_pair
            from ({{ riv_values(["i_a", "i_b", "i_pair"], pairs) }}) as pairs
            inner join members as a on pairs.i_a = a.i
            inner join members as b on pairs.i_b = b.i and a.population = b.population
        ),

        parts as (
            select
                populations.*,
                stored.experiment_id,
                stored.arm_id,
                stored.n,
                stored.means,
                stored.comoments
            from (select * from {{ stored }} where arm_id is not null) as stored
            cross join populations
            where
                {{
                    riv_two_bits(
                        riv_item("stored.states", "populations.word"), "populations.shift"
                    )
                }} = 0
        ),

        totals as (
            select
                population,
                analysis,
                purpose,
                experiment_id,
                arm_id,
                cast(sum(n) as bigint) as n,
                {{ riv_array(means) }} as means
            from parts
            group by population, analysis, purpose, experiment_id, arm_id
        ),

        -- Predictions need their own moments only where they have more units than the
        -- fit.
        needed as (
            select *
            from
                (
                    select
                        *,
                        sum(case when purpose = 'fit' then - n else n end) over (
                            partition by analysis, experiment_id
                        ) as n_extra
                    from totals
                ) as compared
            where purpose = 'fit' or n_extra > 0
        )

        {% set offsets = [] %}
        {% for i in ["terms.i_a", "terms.i_b"] %}
            {% do offsets.append(
                "("
                ~ riv_item("parts.means", i)
                ~ " - "
                ~ riv_item("needed.means", i)
                ~ ")"
            ) %}
        {% endfor %}
    select
        needed.analysis,
        needed.purpose,
        needed.experiment_id,
        needed.arm_id,
        terms.metric_a,
        terms.metric_b,
        max(needed.n) as n,
        max({{ riv_item("needed.means", "terms.i_a") }}) as mean,
        sum(
            {{ riv_item("parts.comoments", "terms.i_pair") }}
            + parts.n * {{ offsets | join(" * ") }}
        )
        / nullif(max(needed.n) - 1, 0) as covariance,
        'measured' as source
    from needed
    inner join
        parts
        on needed.population = parts.population
        and needed.experiment_id = parts.experiment_id
        and needed.arm_id = parts.arm_id
    inner join terms on needed.population = terms.population
    group by 1, 2, 3, 4, 5, 6
{% endmacro %}


{# A covariance is the measured one, else a supplied correlation's, else unknown. #}
{% macro riv_summary_bases(settings, summaries, pairs) %}
    with
        stats as (
            select members.analysis, summaries.*
            from (select * from {{ summaries }} where mean is not null) as summaries
            inner join ({{ riv_members(settings) }}) as members on summaries.metric = members.metric
        ),

        pairs as (select * from {{ pairs }})

    select
        a.analysis,
        'fit' as purpose,
        a.experiment_id,
        a.arm_id,
        a.metric as metric_a,
        b.metric as metric_b,
        cast(a.n as bigint) as n,
        a.mean,
        case
            when a.metric = b.metric
            then a.variance
            else
                coalesce(
                    measured.amount,
                    {{ "0" if settings.is_noise_independent else "supplied.amount" }}
                    * sqrt(a.variance)
                    * sqrt(b.variance)
                )
        end as covariance,
        case
            when a.metric = b.metric or measured.amount is not null then 'measured' else 'supplied'
        end as source
    from stats as a
    inner join
        stats as b
        on a.analysis = b.analysis
        and a.experiment_id = b.experiment_id
        and a.arm_id = b.arm_id
        and a.metric <= b.metric
    left join
        pairs as measured
        on a.experiment_id = measured.experiment_id
        and a.arm_id = measured.arm_id
        and a.metric = measured.metric_a
        and b.metric = measured.metric_b
    left join
        pairs as supplied
        on supplied.source = 'supplied'
        and a.metric = supplied.metric_a
        and b.metric = supplied.metric_b
{% endmacro %}
