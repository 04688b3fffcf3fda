{# The whole part of a quotient of integers that are not negative. #}
{% macro riv_divide(numerator, denominator) %}
    {% set operator = {"duckdb": "//", "spark": "div"}.get(target.type, "/") %}
    {{ return("(" ~ numerator ~ " " ~ operator ~ " " ~ denominator ~ ")") }}
{% endmacro %}


{# A query for n_repeated_outcomes: how many of a query's rows have the keys of another. #}
{% macro riv_count_repeats(rows, keys, is_one_integer) %}
    {{
        return(
            adapter.dispatch("riv_count_repeats", "regularized_iv")(rows, keys, is_one_integer)
        )
    }}
{% endmacro %}

{% macro default__riv_count_repeats(rows, keys, is_one_integer) %}
    select coalesce(sum(n - 1), 0) as n_repeated_outcomes
    from
        (
            select count(*) as n
            from ({{ rows }}) as keyed
            where {{ keys | join(" is not null and ") }} is not null
            group by {{ keys | join(", ") }}
        ) as counted
{% endmacro %}

{# Sorting takes DuckDB half as long as grouping. Keys that share a hash only cost a closer look.
   An integer is sorted as it is, which is quicker still where the table is in its order. #}
{% macro duckdb__riv_count_repeats(rows, keys, is_one_integer) %}
    select count(*) as n_repeated_outcomes
    from
        (
            select key = lag(key) over (order by key) as is_repeat
            from
                (
                    select {{ "hash" if not is_one_integer }} ({{ keys | join(", ") }}) as key
                    from ({{ rows }})
                    where {{ keys | join(" is not null and ") }} is not null
                )
        )
    where is_repeat
{% endmacro %}


{# The first seven hex digits of a text's MD5 as an integer, which is the same on every engine. #}
{% macro riv_hash(text) %}
    {% set template = {
        "duckdb": "cast('0x' || %s as int)",
        "postgres": "cast(cast('x' || %s as bit(28)) as int)",
        "spark": "cast(conv(%s, 16, 10) as int)",
    }[target.type] %}
    {{ return(template % ("substr(md5(" ~ text ~ "), 1, 7)")) }}
{% endmacro %}
