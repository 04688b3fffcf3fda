{{ config(enabled=not riv_has_units(), post_hook="{{ riv_check_summaries() }}") }}
{% set settings = riv_settings() %}
{% if settings %}
    with
        latest as (
            {% if settings.inputs.summaries %}{{ riv_from_summaries(settings.inputs.summaries) }}
            {% else %}{{ riv_from_effects(settings.inputs.effect_estimates, settings.inputs.arms) }}
            {% endif %}
        ),

        sources as ({{ riv_metric_sources(settings) }})

    -- Unused metrics stay, unnamed, so that an arm with none of the others is still
    -- counted.
    select
        latest.experiment_id,
        latest.raw_experiment_id,
        latest.arm_id,
        sources.name as metric,
        latest.n,
        latest.mean,
        latest.variance,
        latest.is_conflict
    from latest
    left join sources on latest.metric = sources.source_name
    where latest.metric is not null
{% endif %}
