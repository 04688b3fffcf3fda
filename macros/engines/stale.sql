{# What a fit rests on: a hash of each row of these relations. Means and covariances stay apart from
   it, since their last digits depend on the order in which the engine adds. #}
{% macro riv_fit_record(relations) %}
    {% set numbers = ["mean", "covariance"] %}
    {% for relation in relations %}
        {% set columns = riv_column_types("select * from " ~ relation ~ " where 1 = 0") %}
        select
            'record' as result_table,
            md5(
                concat_ws(
                    '|'
                    {% for name in columns if name not in numbers + ["buckets"] %}
                        , {{ riv_as_text(name) }}
                    {% endfor %}
                )
            ) as record_key
            {% for name in numbers %}
                , {{ riv_as_double(name if name in columns else "null") }} as record_{{ name }}
            {% endfor %}
        from {{ relation }} {{ "union all" if not loop.last }}
    {% endfor %}
{% endmacro %}


{# "current" or "outdated" if the last fit has a record to compare, else "unrecorded". #}
{% macro riv_fit_state(previous, record) %}
    {% set query %}
        select
            case
                when coalesce(max(n_old), 0) = 0 then 'unrecorded'
                when bool_or(n_old <> n_new or has_moved) then 'outdated'
                else 'current'
            end as state
        from (
            select
                sum(is_old) as n_old,
                sum(1 - is_old) as n_new,
                {# A covariance near zero has few stable digits. #}
                {% for name, tolerance in {"record_mean": "1e-9", "record_covariance": "1e-4"}.items() %}
                    {{ "or" if not loop.first }} count({{ name }}) not in (0, count(*))
                    or max({{ name }}) - min({{ name }}) > {{ tolerance }} * max(abs({{ name }}))
                {% endfor %} as has_moved
            from (
                select 1 as is_old, record_key, record_mean, record_covariance from {{ previous }} where result_table = 'record'
                union all
                select 0, record_key, record_mean, record_covariance from ({{ record }}) as record
            ) as both_records
            group by record_key
        ) as compared
    {% endset %}
    {{ return(run_query(query)[0][0]) }}
{% endmacro %}


{# The last fit's rows. An outdated fit gives up its record for a warning, so it is marked once. #}
{% macro riv_kept_fit(previous, record) %}
    {% set state = riv_fit_state(previous, record) if previous else "unrecorded" %}
    {% set remedy = "Run `riv build`, with the flags that you give dbt, to fit them." %}
    {% if state == "current" %}
        {% do log(
            "regularized_iv: the moments are built, and the last `riv build` still holds for them.",
            info=true,
        ) %}
    {% elif not flags.EMPTY %}
        {% do log(
            "regularized_iv: the moments are built, but the result tables are empty or stale, since "
            ~ target.type
            ~ " runs no Python models. "
            ~ remedy,
            info=true,
        ) %}
    {% endif %}
    {% if state == "outdated" %}
        {% set name = "'stale_results'" %}
        {% set message = "The moments or the settings have changed since this fit. " ~ remedy %}
        {% set analyses = (
            "(select distinct text_analysis from "
            ~ previous
            ~ " where result_table = 'riv_driver_ranking') as analyses"
        ) %}
        {{
            riv_fit_rows(
                previous,
                {
                    "text_warnings": "concat_ws(', ', " ~ name ~ ", nullif(text_warnings, ''))",
                    "text_status": "case when text_status = 'ok' and result_table <> 'riv_diagnostics' then 'doubtful' else text_status end",
                },
            )
        }}
        where result_table <> 'record'
        union all
        {{
            riv_fit_rows(
                analyses,
                {
                    "result_table": "'riv_diagnostics'",
                    "text_diagnostic": name,
                    "text_status": "'fail'",
                    "text_message": riv_literal(message),
                },
            )
        }}
    {% else %} {{ riv_fit_rows(previous) }}
    {% endif %}
{% endmacro %}
