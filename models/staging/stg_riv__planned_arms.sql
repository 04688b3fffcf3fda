-- The distinct rows of riv_arms, which may not be set.
{{ config(post_hook="{{ riv_check_planned_arms() }}") }}
{% set input = riv_settings().inputs.arms %}
{% set columns = input.columns if input else {} %}
select distinct
    {% for name in ["experiment_id", "arm_id", "control_group_id"] %}
        nullif(
            {{ riv_as_text(columns[name].sql if name in columns else "null") }}, ''
        ) as {{ name }},
    {% endfor %}
    coalesce({{ riv_flag(columns.is_control) }}, false) as is_control,
    {{ riv_number(columns.planned_share) }} as planned_share
{% if input %} from {{ input.relation }}
{% else %} where 1 = 0
{% endif %}
