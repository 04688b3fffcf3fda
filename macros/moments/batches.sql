{# How to scan the units of the arms that meet a condition.

   arms        a query for those arms
   n_rows      their rows in riv_assignments
   bits        how many of an arm key's low bits number the arm within its experiment
   is_partial  whether other arms are skipped, so that most outcomes and events can be too
   batches     conditions on unit_id that split the units into parts that fit in memory
#}
{% macro riv_scan(settings, arms, condition) %}
    {% set scan = {
        "arms": "select * from " ~ arms ~ " where " ~ condition,
        "bits": 1,
        "batches": ["true"],
    } %}
    {% if not riv_is_building() %} {{ return(scan) }} {% endif %}
    {% set query %}
        select
            coalesce(sum(n_rows), 0) as n_rows,
            (select coalesce(sum(n_rows), 0) from {{ arms }}) as n_all_rows,
            coalesce(max(stride), 1) as stride,
            {{ adapter.dispatch("riv_batch_rows", "regularized_iv")() }} as batch_rows
        from ({{ scan.arms }}) as arms
    {% endset %}
    {% set n_rows, n_all_rows, stride, batch_rows = run_query(query)[0] | map("int") %}
    {% set n_events = (
        settings.event_spans.values() | sum(attribute=2) if settings.event_spans else 0
    ) %}
    {% set n_scanned = n_rows * (1 + n_events / (n_all_rows or 1)) %}
    {% set count = (
        [(n_scanned / batch_rows) | round(0, "ceil") | int, 64] | min if batch_rows else 1
    ) %}
    {% if count > 1 %}
        {% do scan.update(batches=[]) %}
        {% for i in range(count) %}
            {% do scan.batches.append("hash(unit_id) % " ~ count ~ " = " ~ i) %}
        {% endfor %}
    {% endif %}
    {{
        return(
            dict(
                scan,
                n_rows=n_rows,
                bits=stride.bit_length() - 1,
                is_partial=2 * n_rows < n_all_rows,
            )
        )
    }}
{% endmacro %}


{# The rows that one batch may hold; 0 leaves memory to the engine. #}
{% macro default__riv_batch_rows() %} 0 {% endmacro %}

{# DuckDB can spill to disk, but scanning the inputs a few more times costs far less. #}
{% macro duckdb__riv_batch_rows() %}
    try(parse_formatted_bytes(current_setting('memory_limit'))) / 128
{% endmacro %}


{# The condition for the outcomes or events that a batch's exposures can use. #}
{% macro riv_in_batch(scan, batch) %}
    {{
        return(
            batch ~ (" and unit_id in (select unit_id from exposures)" if scan.is_partial else "")
        )
    }}
{% endmacro %}
