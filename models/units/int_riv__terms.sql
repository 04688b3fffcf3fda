-- A row for each population and pair of its metrics of one family, with their places in
-- int_riv__sums's arrays.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings, profile = riv_settings(), riv_profile() %}
{% set passes, members, products, metrics = riv_passes(settings, profile), [], [], [] %}
{% for pass in passes %}
    {% for a, b in pass.products %}
        {% do products.append([pass.number, a, b, loop.index]) %}
    {% endfor %}
{% endfor %}
{% for each in riv_populations(settings, passes) %}
    {% set pass, definition = passes[each.pass - 1], settings.definitions[each.definition] %}
    {% set has_buckets = (
        each.kind == "fit"
        and not definition.by
        and definition.families.values() | max > 0
    ) %}
    {% for id in definition.get(each.kind, []) %}
        {% set place = pass.metrics.index(id) + 1 %}
        {% set square = pass.products.index((place, place)) + 1 %}
        {% do members.append([each.population, pass.number, id[1:] | int, place, square, definition.families[id], has_buckets | int]) %}
    {% endfor %}
{% endfor %}
{% for metric in settings.measured %}
    {% do metrics.append([loop.index, metric.name, riv_center(settings, profile, metric.id)]) %}
{% endfor %}
with
    members as (
        select places.*, metrics.name, {{ riv_as_double("metrics.center") }} as center
        from
            (
                {{
                    riv_values(
                        [
                            "population",
                            "pass",
                            "metric",
                            "place",
                            "square",
                            "family",
                            "has_buckets",
                        ],
                        members,
                    )
                }}
            ) as places
        inner join
            ({{ riv_values(["metric", "name", "center"], metrics) }}) as metrics
            on places.metric = metrics.metric
    )

select
    cast(row_number() over (order by a.population, a.metric, b.metric) as int) as term,
    a.population,
    a.pass,
    a.name as metric_a,
    b.name as metric_b,
    a.center,
    a.has_buckets = 1 and a.metric = b.metric as has_buckets,
    a.place as place_a,
    b.place as place_b,
    a.square as place_aa,
    b.square as place_bb,
    products.place as place_ab
from ({{ riv_values(["pass", "a", "b", "place"], products) }}) as products
inner join members as a on products.pass = a.pass and products.a = a.place
inner join
    members as b on a.population = b.population and products.b = b.place and a.family = b.family
