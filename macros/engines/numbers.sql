{# The whole part of a quotient of integers that are not negative. #}
{% macro riv_divide(numerator, denominator) %}
    {% set operator = {"duckdb": "//", "spark": "div"}.get(target.type, "/") %}
    {{ return("(" ~ numerator ~ " " ~ operator ~ " " ~ denominator ~ ")") }}
{% endmacro %}


{# A query for n_repeated_outcomes: how many of a query's rows have the keys of another. #}
{% macro riv_count_repeats(rows, keys) %}
    {{ return(adapter.dispatch("riv_count_repeats", "regularized_iv")(rows, keys)) }}
{% endmacro %}

{% macro default__riv_count_repeats(rows, keys) %}
    select coalesce(sum(n - 1), 0) as n_repeated_outcomes
    from
        (
            select count(*) as n
            from ({{ rows }}) as keyed
            where {{ keys | join(" is not null and ") }} is not null
            group by {{ keys | join(", ") }}
        ) as counted
{% endmacro %}

{# Sorting takes DuckDB half as long as grouping. Keys that share a hash only cost a closer look. #}
{% macro duckdb__riv_count_repeats(rows, keys) %}
    select count(*) as n_repeated_outcomes
    from
        (
            select key = lag(key) over (order by key) as is_repeat
            from
                (
                    select hash({{ keys | join(", ") }}) as key
                    from ({{ rows }})
                    where {{ keys | join(" is not null and ") }} is not null
                )
        )
    where is_repeat
{% endmacro %}
