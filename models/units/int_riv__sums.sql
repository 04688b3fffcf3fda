-- The last step that sees units. It runs the models from int_riv__exposures on as one query, and
-- leaves counts, sums and sums of products for each arm, period and segment.
--
-- An analysis uses the units that have all its metrics, and its predictions those that have all
-- but the outcome. Each such set of metrics is a population. Units are grouped by the reason, if
-- any, that they are outside each population, so that one pass can serve many analyses.
-- riv_passes() lists the passes, and what each puts where in its arrays.
--
-- With one analysis of an outcome y on a driver x, there is one pass, and a row might hold:
--
-- reasons   [0, 0]      in the fit, and in the predictions; [3, 0] is for units that lack y
-- sums      [x, y]      each added up over n units, less its center from stg_riv__centers
-- products  [xx, xy, yy]
--
-- Hundreds of candidates have too many pairs. They get only their squares, and a row for each
-- bucket of units: metrics that vary together between units do so between buckets.
{{ config(enabled=riv_has_units(), post_hook="{{ riv_check_caps() }}") }}
{% set settings, profile = riv_settings(), riv_profile() %}
{% do riv_check_same_settings(settings, ref("int_riv__experiments")) %}
{% set checked = settings.measured | selectattr("is_cap_checked") | list %}
with units as (select * from {{ ref("int_riv__capped_metrics") }})

{# An aggregation holds megabytes however few its groups, so passes of one shape share one. #}
{% for _, passes in riv_passes(settings, profile) | groupby("shape") %}
        {% set shape = passes[0] %}
        {% set places = range(1, shape.metrics | length + 1) %}
        {{ "union all" if not loop.first }}
    select
        {{ riv_as_text(riv_literal(settings.key)) }} as settings_key,
        pass,
        experiment_number,
        arm_number,
        period_start,
        segment_number,
        {{ riv_array(shape.reasons) }} as reasons,
        {% if settings.has_buckets %}
            bucket, {{ riv_array_of("count(x%d)", places) }} as counts,
        {% endif %}
        count(*) as n,
        sum(cast(has_row as int)) as n_with_row,
        {% for metric in checked %} sum(vote_{{ metric.id }}) as vote_{{ metric.id }}, {% endfor %}
        {{ riv_array_of("sum(x%d)", places) }} as sums,
        {{ riv_array_of("sum(x%d * x%d)", shape.products) }} as products
    from ({{ riv_units_by_pass("units", passes, settings, profile) }}) as by_pass
    group by
        pass,
        experiment_number,
        arm_number,
        period_start,
        segment_number,
        {{ shape.reasons | join(", ") }} {{ ", bucket" if settings.has_buckets }}
{% endfor %}
