{# {name: type} for int_riv__fit: the columns of every result table, and of riv_fit_record. #}
{% macro riv_fit_columns() %}
    {% set text = dbt.type_string() %}
    {% set columns = {"result_table": text} %}
    {% for node in (graph.nodes.values() if execute else []) if node.fqn[:2] == ["regularized_iv", "results"] and node.resource_type == "model" %}
        {% for column in node.columns.values() %}
            {% do columns.update(
                {riv_stacked_name(column): api.Column.translate_type(column.data_type)}
            ) %}
        {% endfor %}
    {% endfor %}
    {{
        return(
            dict(
                columns, record_key=text, record_mean=riv_double(), record_covariance=riv_double()
            )
        )
    }}
{% endmacro %}


{# A source's rows in the columns of int_riv__fit, with NULL for those that it lacks. #}
{% macro riv_fit_rows(source, replaced={}) %}
    {% set found = riv_column_types("select * from " ~ source ~ " where 1 = 0") if source else {} %}
    select
        {% for name, type in riv_fit_columns().items() %}
            cast(
                {{ replaced.get(name, name if name in found else "null") }} as {{ type }}
            ) as {{ name }}{{ "," if not loop.last }}
        {% endfor %}
    {% if source %} from {{ source }}
    {% else %} where 1 = 0
    {% endif %}
{% endmacro %}


{# `riv build` listens to dbt's log. It answers this line by filling the table before `log`
   returns (see cli/handover.py). Returns that table, or none if nothing listened. #}
{% macro riv_request_fit(inputs) %}
    {% set table, columns = riv_beside(this, "__new"), riv_fit_columns() %}
    {% set schema = columns.items() | map("join", " ") | join(", ") %}
    {% do run_query("drop table if exists " ~ table) %}
    {% do run_query("create table " ~ table ~ " (" ~ schema ~ ")") %}
    {% set request = {
        "adapter": target.type,
        "table": table | string,
        "schema": schema,
        "inputs": inputs | map("string") | list,
    } %}
    {% do log("riv_request_fit " ~ tojson(request)) %}
    {{ return(table if run_query("select 1 as found from " ~ table ~ " limit 1") else none) }}
{% endmacro %}


{# Rows travel as one JSON literal, which engines parse far faster than a list of values. #}
{% macro riv_insert_json(table, schema, rows) %}
    {% set source = adapter.dispatch("riv_json_rows", "regularized_iv")(
        table, schema, riv_literal(rows)
    ) %}
    {% do adapter.add_query("insert into " ~ table ~ " select " ~ source, abridge_sql_log=true) %}
{% endmacro %}

{% macro default__riv_json_rows(table, schema, rows) %}
    * from json_populate_recordset(cast(null as {{ table }}), {{ rows }})
{% endmacro %}

{% macro spark__riv_json_rows(table, schema, rows) %}
    inline(from_json({{ rows }}, 'array<struct<{{ schema }}>>', map('mode', 'failfast')))
{% endmacro %}
