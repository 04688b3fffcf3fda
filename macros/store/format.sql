{# The columns of riv_stored_moments, version 2, which _stored_moments.yml describes. A row
   has the `key` columns, and those of either a `record` or a `body` of counts and moments. #}
{% macro riv_store_format() %}
    {% set text, double = dbt.type_string(), riv_double() %}
    {{
        return(
            {
                "key": {"experiment_id": text, "definition": text},
                "body": {
                    "kind": text,
                    "segment": text,
                    "arm_id": text,
                    "reason": text,
                    "period_start": "bigint",
                    "metric_a": text,
                    "metric_b": text,
                    "n": "bigint",
                    "n_with_row": "bigint",
                    "mean": double,
                    "covariance": double,
                    "buckets": riv_doubles(),
                },
                "record": {
                    "run_number": "bigint",
                    "version": "bigint",
                    "is_outdated": "boolean",
                    "recipe": text,
                    "upstream": text,
                    "n_rows": "bigint",
                    "first_checksum": double,
                    "last_checksum": double,
                    "complete_through": "bigint",
                    "first_at": "bigint",
                    "last_at": "bigint",
                    "log_starts_at": "bigint",
                },
                "stamp": {"stored_at": text, "format_version": "int"},
            }
        )
    }}
{% endmacro %}


{% macro riv_store_columns(first, second, of=none) %}
    {% set format, names = riv_store_format(), [] %}
    {% for name in format[first] | list + format[second] | list %}
        {% do names.append(of ~ "." ~ name if of else name) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{# A select of records or of body rows from `source`, in all the store's columns. #}
{% macro riv_as_stored(source, part) %}
    {% set given = riv_store_columns("key", part) + ["run_number"] if source else [] %}
    {% set constants = {
        "kind": "'record'",
        "stored_at": "'" ~ run_started_at.strftime("%Y-%m-%d %H:%M:%S") ~ "'",
        "format_version": 2,
    } %}
    select
        {% for columns in riv_store_format().values() %}
            {{ "," if not loop.first }}
            {% for name, type in columns.items() %}
                cast(
                    {{ name if name in given else constants.get(name, "null") }} as {{ type }}
                ) as {{ name }}{{ "," if not loop.last }}
            {% endfor %}
        {% endfor %}
    {% if source %} from {{ source }}
    {% else %} where 1 = 0
    {% endif %}
{% endmacro %}


{% macro riv_store_relation() %}
    {% set node = graph.nodes["model.regularized_iv.riv_stored_moments"] %}
    {{ return(api.Relation.create(node.get("database"), node.schema, node.alias, type="table")) }}
{% endmacro %}


{# The table that holds the stored rows, or none. A failed rebuild may have left only a copy. #}
{% macro riv_find_store() %}
    {% set store = riv_store_relation() %}
    {{ return(load_relation(store) or load_relation(riv_beside(store, "__backup"))) }}
{% endmacro %}


{# A select of everything stored so far. #}
{% macro riv_stored_rows() %}
    {% set store = riv_find_store() if riv_is_building() else none %}
    {{
        return(
            "select " ~ riv_stored_names() ~ " from " ~ store
            if store
            else riv_as_stored(none, none)
        )
    }}
{% endmacro %}


{# Rows are read and written by name, since a column that was added later comes last. #}
{% macro riv_stored_names() %}
    {{
        return(
            (riv_store_columns("key", "body") + riv_store_columns("record", "stamp"))
            | join(", ")
        )
    }}
{% endmacro %}


{# A column that is NULL in every earlier row needs no new format version. #}
{% macro riv_add_store_columns(store, columns) %}
    {% for name, type in riv_store_format().body.items() if name not in columns %}
        {% do run_query("alter table " ~ store ~ " add column " ~ name ~ " " ~ type) %}
    {% endfor %}
{% endmacro %}


{# A project can override how the store is built, and some adapters drop a table before they
   rebuild it. So a rebuild reads from a copy, which goes only once it has succeeded. #}
{% macro riv_copy_store() %}
    {% set store = riv_find_store() if riv_is_building() else none %}
    {% if not store %} {{ return(riv_stored_rows()) }} {% endif %}
    {% set copy = riv_beside(this, "__backup") %}
    {% if store.identifier | lower != copy.identifier | lower %}
        {% do adapter.drop_relation(copy) %}
        {% do run_query("create table " ~ copy ~ " as select * from " ~ store) %}
    {% endif %}
    {{ return("select " ~ riv_stored_names() ~ " from " ~ copy) }}
{% endmacro %}


{% macro riv_drop_store_copy() %}
    {{ return("drop table if exists " ~ riv_beside(this, "__backup") if execute else "") }}
{% endmacro %}
