{# Opens a riv_stored_moments of format version 1. That table is renamed, and never changed or
   dropped. Its final experiments are copied into the store as version 0: their sizes at once, and
   their moments in the first run whose settings are those that they were made with, since
   version 1 does not name its metrics. #}
{% macro riv_migrate_version_1(settings) %}
    {% if not riv_is_building() %} {{ return(none) }} {% endif %}
    {% set store, found = riv_store_relation(), riv_find_store() %}
    {% set old = riv_beside(store, "_v1") %}
    {% set columns = riv_column_types("select * from " ~ found ~ " where 1 = 0") if found else {} %}
    {% if "states" in columns %}
        {% if load_relation(old) %}
            {% do riv_fail(
                store.identifier
                ~ " and "
                ~ old.identifier
                ~ " both have format version 1. Keep the one to migrate as "
                ~ store.identifier
                ~ ", and rename the other."
            ) %}
        {% endif %}
        {% do run_query("select 1 as started") %}
        {% do adapter.rename_relation(found, old) %}
    {% elif found %} {% do riv_add_store_columns(found, columns) %}
    {% endif %}
    {% if not load_relation(old) %} {{ return(none) }} {% endif %}
    {% if not riv_find_store() %}
        {% do run_query("create table " ~ store ~ " as " ~ riv_as_stored(none, none)) %}
        {% do adapter.cache_added(store) %}
    {% endif %}
    {% set plan = riv_version_1_plan(settings) %}
    {% do run_query(
        "insert into "
        ~ riv_find_store()
        ~ " ("
        ~ riv_stored_names()
        ~ ") "
        ~ riv_version_1_rows(settings, plan, old)
    ) %}
{% endmacro %}


{# What version 1 stored under these settings: its populations and pairs, as places in its arrays,
   and its fingerprint. That hash holds whether each event was dated by day, which deleted rows
   can no longer show, so there is one for each likely answer. #}
{% macro riv_version_1_plan(settings) %}
    {% set places, populations, pairs, sources, fingerprints = {}, [], {}, [], [] %}
    {% for name, definition in settings.definitions.items() if not definition.by %}
        {% for kind in ["fit", "predict"] %}
            {% set members = definition[kind] | map("replace", "m", "") | map("int") | list %}
            {% do places.update({(name, kind): members}) %}
            {% if members not in populations %} {% do populations.append(members) %} {% endif %}
            {% for a in members %}
                {% for b in members if a <= b %} {% do pairs.update({(a, b): true}) %} {% endfor %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {% for name in ["assignments", "outcomes", "events"] if name in settings.inputs %}
        {% set input = settings.inputs[name] %}
        {% do sources.append(
            [
                input.relation,
                input.columns | list,
                input.columns.values() | map(attribute="name") | list,
            ]
        ) %}
    {% endfor %}
    {% set plan = {
        "populations": populations | sort,
        "pairs": pairs | sort,
        "fills_zeros": settings.missing_units == "zero",
    } %}
    {% for is_daily in [none, true, false] %}
        {% set metrics = [] %}
        {% for metric in settings.measured %}
            {% set kept = (
                {"is_daily": metric.dated == "utc" if is_daily is none else is_daily}
                if metric.window
                else {}
            ) %}
            {% for key in ["name", "column", "event", "aggregate", "window", "cap", "quantile"] if key in metric %}
                {% do kept.update({key: metric[key]}) %}
            {% endfor %}
            {% do metrics.append(kept) %}
        {% endfor %}
        {% do fingerprints.append(
            local_md5(tojson([dict(plan, metrics=metrics), sources], sort_keys=true))
        ) %}
    {% endfor %}
    {{ return(dict(plan, places=places, fingerprints=fingerprints)) }}
{% endmacro %}


{# Version 1 has a row for the units of an arm that lack the same metrics. `states` holds two bits
   for each population, 30 to an integer: 0 in, 1 no outcomes row, 2 immature, 3 a NULL metric. #}
{% macro riv_version_1_rows(settings, plan, old) %}
    {% set populations, terms = [], [] %}
    {% for (definition, kind), members in plan.places.items() %}
        {% set place = plan.populations.index(members) %}
        {% do populations.append([definition, kind, place // 30 + 1, 4 ** (place % 30)]) %}
        {% for a, b in plan.pairs %}
            {% if a in members and b in members %}
                {% do terms.append(
                    [
                        definition,
                        kind,
                        settings.measured[a - 1].name,
                        settings.measured[b - 1].name,
                        a,
                        b,
                        loop.index,
                    ]
                ) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% set arm = "definition, kind, experiment_id, arm_id, metric_a, metric_b" %}
    with
        known as (
            select distinct experiment_id, definition
            from ({{ riv_stored_rows() }}) as stored
            where kind = 'record'
        ),

        finals as (
            select *
            from {{ old }}
            where experiment_id not in (select experiment_id from {{ old }} where not is_final)
        ),

        parts as (
            select
                finals.*,
                populations.definition,
                populations.kind,
                {{
                    riv_divide(
                        riv_item("finals.states", "populations.word"), "populations.divisor"
                    )
                }} % 4 as state
            from finals
            cross join
                (
                    {{ riv_values(["definition", "kind", "word", "divisor"], populations) }}
                ) as populations
            left join
                known
                on finals.experiment_id = known.experiment_id
                and populations.definition = known.definition
            where
                finals.fingerprint in ('{{ plan.fingerprints | join("', '") }}')
                and known.definition is null
        ),

        pieces as (
            select
                parts.definition,
                parts.kind,
                parts.experiment_id,
                parts.arm_id,
                parts.n,
                terms.metric_a,
                terms.metric_b,
                {{ riv_item("parts.means", "terms.a") }} as mean_a,
                {{ riv_item("parts.means", "terms.b") }} as mean_b,
                {{ riv_item("parts.comoments", "terms.ab") }} as comoment
            from parts
            inner join
                (
                    {{
                        riv_values(
                            ["definition", "kind", "metric_a", "metric_b", "a", "b", "ab"], terms
                        )
                    }}
                ) as terms
                on parts.definition = terms.definition
                and parts.kind = terms.kind
            where parts.state = 0 and parts.arm_id is not null
        ),

        -- Chan's formula for pooling co-moments.
        pooled as (
            select
                {{ arm }},
                sum(n) as n,
                max(pooled_a) as mean,
                sum(comoment + n * (mean_a - pooled_a) * (mean_b - pooled_b))
                / nullif(sum(n) - 1, 0) as covariance
            from
                (
                    select
                        *,
                        sum(n * mean_a) over (partition by {{ arm }})
                        / sum(n) over (partition by {{ arm }}) as pooled_a,
                        sum(n * mean_b) over (partition by {{ arm }})
                        / sum(n) over (partition by {{ arm }}) as pooled_b
                    from pieces
                ) as centered
            group by {{ arm }}
        ),

        more_to_predict as (
            select definition, experiment_id
            from parts
            where state = 0 and arm_id is not null
            group by definition, experiment_id
            having sum(case when kind = 'fit' then - n else n end) > 0
        ),

        bodies as (
            select
                pooled.*,
                {{ riv_as_text("null") }} as reason,
                cast(null as bigint) as period_start,
                cast(null as bigint) as n_with_row,
                0 as run_number,
                cast(null as {{ riv_doubles() }}) as buckets,
                {{ riv_as_text("null") }} as segment
            from pooled
            left join
                more_to_predict
                on pooled.definition = more_to_predict.definition
                and pooled.experiment_id = more_to_predict.experiment_id
            where pooled.kind = 'fit' or more_to_predict.definition is not null
            union all
            select
                definition,
                'count',
                experiment_id,
                arm_id,
                null,
                null,
                sum(n),
                null,
                null,
                case
                    when arm_id is null
                    then 'multiple_arms'
                    when state = 1
                    then 'no_outcomes_row'
                    when state = 3
                    then 'missing_metric'
                end,
                null,
                sum(n - n_without_row),
                0,
                null,
                null
            from parts
            where kind = 'fit'
            group by 1, 3, 4, 10
            union all
            select
                'periods',
                'period',
                experiment_id,
                arm_id,
                null,
                null,
                sum(n),
                null,
                null,
                null,
                -1,
                sum(n - n_without_row),
                0,
                null,
                null
            from finals
            where experiment_id not in (select experiment_id from known)
            group by experiment_id, arm_id
        ),

        records as (
            select distinct
                experiment_id,
                definition,
                {% for name in riv_store_format().record %}
                    {{
                        {
                            "run_number": 0,
                            "version": 0,
                            "is_outdated": "false",
                            "complete_through": 0,
                        }.get(name, "null")
                    }} as {{ name }}{{ "," if not loop.last }}
                {% endfor %}
            from bodies
        )

        {{ riv_as_stored("records", "record") }}
    union all
    {{ riv_as_stored("bodies", "body") }}
{% endmacro %}
