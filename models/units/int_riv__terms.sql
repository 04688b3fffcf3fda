-- A row for each population and pair of its metrics, with their places in int_riv__sums's arrays.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings, profile = riv_settings(), riv_profile() %}
{% set members, products, metrics, populations = [], [], [], [] %}
{% for pass in riv_passes(settings, profile) %}
    {% set number = loop.index %}
    {% for product in pass.products %}
        {% do products.append(
            [number] + product.replace("m", "").split(" * ")
            | map("int")
            | list + [loop.index]
        ) %}
    {% endfor %}
    {% for name in pass.definitions %}
        {% for kind in ["fit", "predict"] %}
            {% do populations.append(kind) %}
            {% for id in settings.definitions[name][kind] %}
                {% do members.append(
                    [populations | length, number, id[1:] | int, pass.metrics.index(id) + 1, pass.products.index(id ~ " * " ~ id) + 1]
                ) %}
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
                {{ riv_values(["population", "pass", "metric", "place", "square"], members) }}
            ) as places
        inner join
            ({{ riv_values(["metric", "name", "center"], metrics) }}) as metrics
            on places.metric = metrics.metric
    )

select
    cast(row_number() over (order by a.population, a.metric, b.metric) as int) as term,
    a.population,
    a.name as metric_a,
    b.name as metric_b,
    a.center,
    a.place as place_a,
    b.place as place_b,
    a.square as place_aa,
    b.square as place_bb,
    products.place as place_ab
from ({{ riv_values(["pass", "a", "b", "place"], products) }}) as products
inner join members as a on products.pass = a.pass and products.a = a.metric
inner join members as b on a.population = b.population and products.b = b.metric
