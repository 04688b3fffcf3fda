{# Spark has no transactions, and dbt drops a table there before it builds the next. This builds
   beside the old table and then swaps names, so that a model can read its last table and an
   interrupted run loses nothing. #}
{% materialization riv_table, adapter = "spark" %}
    {# Files at a location_root would not move with their table's name. #}
    {% if riv_is_transactional(config) or config.get("location_root") %}
        {{ return(materialization_table_spark()) }}
    {% endif %}
    {% set table, existing = this.incorporate(type="table"), load_relation(this) %}
    {% set backup = riv_beside(table, "__backup") %}
    {# A killed write leaves files under its name, and Spark refuses to use that name again. #}
    {% set next = riv_beside(table, "__next_" ~ invocation_id[:8]) %}
    {% for row in run_query(
        "show tables in " ~ table.schema ~ " like '" ~ table.identifier ~ "__next_*'"
    ) %}
        {% do adapter.drop_relation(table.replace_path(identifier=row[1])) %}
    {% endfor %}

    {{ run_hooks(pre_hooks) }}
    {% call statement("main") %} {{ create_table_as(false, next, compiled_code) }} {% endcall %}
    {% if existing %}
        {% do drop_relation_if_exists(load_relation(backup)) %}
        {% do adapter.rename_relation(existing, backup.incorporate(type=existing.type)) %}
    {% endif %}
    {% do adapter.rename_relation(next, table) %}
    {% do apply_grants(table, config.get("grants"), should_revoke=false) %}
    {% do persist_docs(table, model) %}
    {{ run_hooks(post_hooks) }}
    {% do drop_relation_if_exists(load_relation(backup)) %}
    {{ return({"relations": [table]}) }}
{% endmaterialization %}


{# dbt replaces a Postgres table by dropping it with `cascade`, which takes every view on it, and
   every view on those. A table that has views is refilled in place instead. #}
{% materialization riv_table, adapter = "postgres" %}
    {% set table, next = this.incorporate(type="table"), riv_beside(this, "__next") %}
    {% set views %}
        select 1 as found from pg_catalog.pg_depend
        where classid = cast('pg_catalog.pg_rewrite' as regclass) and refobjid = to_regclass({{ riv_literal(table) }})
    {% endset %}
    {% set existing = load_relation(this) %}
    {% if not (existing and existing.is_table and run_query(views)) %}
        {{ return(materialization_table_default()) }}
    {% endif %}

    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks, inside_transaction=true) }}
    {% call statement("main") %} drop table if exists {{ next }}
        ;
        {{ create_table_as(false, next, compiled_code) }}
    {% endcall %}
    {% set old, new = riv_postgres_columns(table), riv_postgres_columns(next) %}
    {% call statement("refill") %}
        truncate {{ table }};
        {% for name, type in old.items() if new.get(name) != type %} alter table {{ table }} drop column {{ name }}
            ;
        {% endfor %}
        {% for name, type in new.items() if old.get(name) != type %} alter table {{ table }} add column {{ name }} {{ type }}
            ;
        {% endfor %}
        insert into {{ table }} ({{ new | join(", ") }}) select * from {{ next }};
        drop table {{ next }}
    {% endcall %}
    {{ run_hooks(post_hooks, inside_transaction=true) }}
    {% do apply_grants(table, config.get("grants"), should_revoke=true) %}
    {% do persist_docs(table, model) %}
    {{ adapter.commit() }}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
    {{ return({"relations": [table]}) }}
{% endmaterialization %}


{% macro riv_postgres_columns(table) %}
    {% set columns = {} %}
    {% set query %}
        select '"' || attname || '"' as name, format_type(atttypid, atttypmod) as type from pg_catalog.pg_attribute
        where attrelid = to_regclass({{ riv_literal(table) }}) and attnum > 0 and not attisdropped
        order by attnum
    {% endset %}
    {% for name, type in run_query(query) %} {% do columns.update({name: type}) %} {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{# Whether a Spark model's file format replaces a table in one step. #}
{% macro riv_is_transactional(config) %}
    {{ return(config.get("file_format") in ["delta", "iceberg"]) }}
{% endmacro %}


{% macro riv_beside(relation, suffix) %}
    {{
        return(
            relation.incorporate(path={"identifier": relation.identifier ~ suffix}, type="table")
        )
    }}
{% endmacro %}


{# The table that a model's last run left, which its next may read; none if there is none. #}
{% macro riv_previous_table(node) %}
    {% set table = api.Relation.create(node.get("database"), node.schema, node.alias) %}
    {{ return(adapter.dispatch("riv_previous_table", "regularized_iv")(table, node)) }}
{% endmacro %}

{% macro default__riv_previous_table(table, node) %}
    {{ return(load_relation(table)) }}
{% endmacro %}

{# Only the backup is there after a run that stopped in the middle of a swap. #}
{% macro spark__riv_previous_table(table, node) %}
    {% set is_swapped = node.config.materialized == "riv_table" and not node.config.location_root %}
    {% if not is_swapped and not riv_is_transactional(node.config) %}
        {% do log(
            "regularized_iv: "
            ~ node.name
            ~ " starts anew, since this project sets its materialized or location_root.",
            info=true,
        ) %}
        {{ return(none) }}
    {% endif %}
    {{ return(load_relation(table) or load_relation(riv_beside(table, "__backup"))) }}
{% endmacro %}


{# Takes back the table that this model has just built. #}
{% macro riv_undo_model() %}
    {% do adapter.dispatch("riv_undo_model", "regularized_iv")() %}
{% endmacro %}

{# The failed transaction does it. #}
{% macro default__riv_undo_model() %} {% endmacro %}

{% macro spark__riv_undo_model() %}
    {% set table, backup = this.incorporate(type="table"), load_relation(
        riv_beside(this, "__backup")
    ) %}
    {% do adapter.drop_relation(table) %}
    {% if backup %} {% do adapter.rename_relation(backup, table) %} {% endif %}
{% endmacro %}
