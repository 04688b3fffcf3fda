-- A row for each population and pair of its metrics of one family, with their places in
-- int_riv__sums's arrays.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings, profile = riv_settings(), riv_profile() %}
{% set members, products, metrics, populations = [], [], [], [] %}
{% for pass in riv_passes(settings, profile) %}
    {% for a, b in pass.products %}
        {% do products.append([pass.number, a, b, loop.index]) %}
    {% endfor %}
    {% for name in pass.definitions %}
        {% for kind in ["fit", "predict"] %}
            {% do populations.append(kind) %}
            {% set families = settings.definitions[name].families %}
            {% set has_buckets = kind == "fit" and families.values() | max > 0 %}
            {% for id in settings.definitions[name][kind] %}
                {% set place = pass.metrics.index(id) + 1 %}
                {% set square = pass.products.index((place, place)) + 1 %}
                {% do members.append([populations | length, pass.number, id[1:] | int, place, square, families[id], has_buckets | int]) %}
            {% endfor %}
        {% endfor %}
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
