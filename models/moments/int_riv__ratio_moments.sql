-- The same rows in terms of each analysis's own metrics, by the delta method: near its means, a
-- ratio is a weighted sum of its numerator and its denominator. Any other metric is its one part.
{{ config(materialized="ephemeral") }}
{% set settings, bases = riv_settings(), ref("int_riv__measured_moments") %}
{% set arm = ["analysis", "purpose", "segment_by", "segment", "experiment_id", "arm_id"] %}
{% if settings.metrics.values() | selectattr("ratio") | list %}
    with
        bases as (select * from {{ bases }}),

        factors as ({{ riv_factor_rows(settings) }}),

        means as (select * from bases where metric_a = metric_b),

        weights as (
            select
                {% for key in arm %} top.{{ key }}, {% endfor %}
                factors.metric,
                factors.part,
                factors.n_parts,
                least(top.n, bottom.n) as n,
                case
                    when factors.n_parts = 1 then top.mean else top.mean / nullif(bottom.mean, 0)
                end as mean,
                case
                    when factors.n_parts = 1
                    then 1
                    when factors.part = factors.numerator
                    then 1 / nullif(bottom.mean, 0)
                    else - top.mean / nullif(bottom.mean, 0) / nullif(bottom.mean, 0)
                end as weight
            from factors
            inner join
                means as top on factors.analysis = top.analysis and factors.numerator = top.metric_a
            inner join
                means as bottom on factors.denominator = bottom.metric_a
                {% for key in arm %} and top.{{ key }} = bottom.{{ key }} {% endfor %}
            where top.purpose <> 'predict' or factors.is_outcome = 0
        ),

        both_orders as (
            select {{ arm | join(", ") }}, metric_a, metric_b, covariance, buckets, source
            from bases
            union all
            select {{ arm | join(", ") }}, metric_b, metric_a, covariance, buckets, source
            from bases
            where metric_a <> metric_b
        ),

        terms as (
            select
                {% for key in arm %} a.{{ key }}, {% endfor %}
                a.metric as metric_a,
                b.metric as metric_b,
                a.n,
                a.mean,
                a.weight * b.weight * both_orders.covariance as term,
                a.n_parts * b.n_parts as n_terms,
                a.weight,
                case when a.metric = b.metric then both_orders.buckets end as buckets,
                both_orders.source
            from both_orders
            {% for side in ["a", "b"] %}
                inner join
                    weights as {{ side }} on both_orders.metric_{{ side }} = {{ side }}.part
                    {% for key in arm %}
                        and both_orders.{{ key }} = {{ side }}.{{ key }}
                    {% endfor %}
            {% endfor %}
            where a.metric <= b.metric and a.mean is not null and b.mean is not null
        )

    select
        {{ arm | join(", ") }},
        metric_a,
        metric_b,
        max(n) as n,
        max(mean) as mean,
        case
            when count(term) < max(n_terms)
            then null
            -- Parts in exact proportion leave only rounding error, of either sign.
            when abs(sum(term)) < 1e-13 * sum(abs(term))
            then 0
            else sum(term)
        end as covariance,
        {% if settings.has_buckets %}
            case
                when count(buckets) > 0
                then
                    {{
                        riv_array_of(
                            "sum(weight * " ~ riv_item("buckets", "%d") ~ ")",
                            range(1, riv_n_buckets() + 1),
                        )
                    }}
            end
        {% else %} cast(null as {{ riv_doubles() }})
        {% endif %} as buckets,
        max(source) as source
    from terms
    group by {{ arm | join(", ") }}, metric_a, metric_b
{% else %} select * from {{ bases }}
{% endif %}
