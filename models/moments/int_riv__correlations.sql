-- riv_noise_correlations, for the pairs that int_riv__moments does not spell out arm by arm.
-- depends_on: {{ ref("stg_riv__settings").render() }}
{% if riv_has_units() %}
    select
        {{ riv_as_text("null") }} as metric_a,
        {{ riv_as_text("null") }} as metric_b,
        {{ riv_as_double("null") }} as correlation
    where 1 = 0
{% else %}
    select metric_a, metric_b, amount as correlation
    from {{ ref("stg_riv__pairs") }}
    where source = 'supplied'
{% endif %}
