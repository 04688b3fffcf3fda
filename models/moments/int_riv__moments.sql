{{ config(post_hook="{{ riv_check_moments() }}") }}
{% set settings, counts = riv_settings(), ref("int_riv__counts") %}
{% set sources = (
    [ref("riv_stored_moments")]
    if riv_has_units()
    else [ref("stg_riv__summaries"), ref("stg_riv__pairs")]
) %}
{% if settings %}
    with
        bases as (
            {{
                (
                    riv_unit_bases(settings, *sources)
                    if riv_has_units()
                    else riv_summary_bases(settings, *sources)
                )
            }}
        ),

        moments as (
            {% if settings.metrics.values() | selectattr("ratio") | list %}
                {{ riv_with_ratios(settings) }}
            {% else %}select * from bases
            {% endif %}
        ),

        arms as (
            select distinct analysis, experiment_id, arm_id, is_control, control_group_id
            from {{ counts }}
            where is_kept
        )

    select moments.*, arms.is_control, arms.control_group_id
    from moments
    inner join
        arms
        on moments.analysis = arms.analysis
        and moments.experiment_id = arms.experiment_id
        and moments.arm_id = arms.arm_id
    where moments.metric_a = moments.metric_b or moments.covariance is not null
{% endif %}
