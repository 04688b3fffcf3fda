{# A query that scores tests by an analysis's riv_proxy_weights. See docs/candidates.md.

   `effects` is a relation or CTE with a row for each test and metric, and the other arguments after
   `analysis` name its columns. Users' models call this, so it names the package in every call. #}
{% macro riv_proxy_score(
    effects,
    analysis,
    by=["experiment_id", "arm_id"],
    metric="metric",
    effect="effect",
    units_per_arm="units_per_arm"
) %}
    {% set names = (
        regularized_iv.riv_var("analyses", [])
        | map(attribute="name")
        | select
        | map("string")
        | list
    ) %}
    {% if execute and names and analysis | string not in names %}
        {% do regularized_iv.riv_fail(
            regularized_iv.riv_unexpected(
                "The analysis of riv_proxy_score",
                analysis,
                "one of: " ~ regularized_iv.riv_list_names(names),
            )
        ) %}
    {% endif %}
    {% set quote, double, keys = regularized_iv.riv_quote, regularized_iv.riv_double(), [] %}
    {% for name in ([by] if by is string else by) %} {% do keys.append(quote(name)) %} {% endfor %}
    {% set keys = keys | join(", ") %}
    {% set units = quote(units_per_arm) if units_per_arm else "null" %}
    {% set weights = ref("regularized_iv", "riv_proxy_weights") %}
    select
        {{ keys }},
        -- Null unless every driver is there exactly once.
        case
            when
                count(riv_weight * riv_effect) = max(riv_drivers)
                and count(riv_weight) = count(distinct riv_driver)
            then max(riv_intercept) + sum(riv_weight * riv_effect)
        end as proxy_score,
        max(riv_status) as proxy_status
    from
        (
            select
                {{ keys }},
                cast({{ quote(metric) }} as {{ dbt.type_string() }}) as riv_metric,
                cast({{ quote(effect) }} as {{ double }}) as riv_effect,
                min(cast({{ units }} as {{ double }})) over (partition by {{ keys }}) as riv_units
            from {{ effects }}
        ) as riv_effects
    left join
        (
            select
                driver as riv_driver,
                weight as riv_weight,
                intercept as riv_intercept,
                status as riv_status,
                count(*) over (partition by size) as riv_drivers,
                -- Each size serves the tests that are nearest to it by ratio.
                sqrt(size * lag(size) over (partition by driver order by size)) as riv_from,
                sqrt(size * lead(size) over (partition by driver order by size)) as riv_to
            from
                (
                    select *, cast(units_per_arm as {{ double }}) as size
                    from {{ weights }}
                    where analysis = {{ regularized_iv.riv_literal(analysis) }} and weight <> 0
                ) as riv_used
        ) as riv_weights
        on riv_metric = riv_driver
        and (riv_from is null or riv_units >= riv_from)
        and (riv_to is null or riv_units < riv_to)
    group by {{ keys }}
{% endmacro %}
