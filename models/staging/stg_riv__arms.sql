{{ config(enabled=riv_has_units()) }}
{% set settings = riv_settings() %}
{% if settings %}
    {% set input, experiments = (
        settings.inputs.assignments,
        settings.inputs.experiments,
    ) %}
    {% set previous = riv_previous_moments() %}

    with
        counted as (
            select
                {{ input.columns.experiment_id.sql }} as raw_experiment_id,
                {{ input.columns.arm_id.sql }} as raw_arm_id,
                count({{ input.columns.unit_id.sql }}) as n_rows,
                count(*) as n_all_rows,
                {% if settings.plan.metrics | selectattr("event") | list %}
                    {% set time = riv_micros(input.columns.assigned_at) %}
                    count(*) - count({{ time }}) as n_untimed,
                    min({{ time }}) as first_assigned_at,
                    max({{ time }}) as last_assigned_at
                {% else %} 0 as n_untimed, 0 as first_assigned_at, 0 as last_assigned_at
                {% endif %}
            from {{ input.relation }}
            group by 1, 2
        ),

        named as (
            select
                *,
                {{ riv_as_text("raw_experiment_id") }} as experiment_id,
                {{ riv_as_text("raw_arm_id") }} as arm_id,
                dense_rank() over (order by raw_experiment_id) as experiment_number,
                row_number() over (
                    partition by raw_experiment_id order by raw_arm_id
                ) as arm_number,
                raw_experiment_id is not null and raw_arm_id is not null as has_ids
            from counted
        ),

        -- An arm's key is its experiment's number, then its own in the low bits.
        spacing as (
            select cast(power(2, ceil(ln(max(arm_number) + 0.5) / ln(2))) as int) as stride
            from named
        ),

        marked_final as (
            {% if experiments and experiments.columns.is_final %}
                select {{ riv_as_text(experiments.columns.experiment_id.sql) }} as experiment_id
                from {{ experiments.relation }}
                group by 1
                having bool_and(coalesce({{ riv_flag(experiments.columns.is_final) }}, false))
            {% else %}{{ riv_no_rows("experiment_id") }}
            {% endif %}
        ),

        already_stored as (
            {% if previous %}
                select experiment_id
                from {{ previous }}
                where
                    format_version = {{ riv_format_version() }}
                    and fingerprint = '{{ settings.plan.fingerprint }}'
                    and complete_through <= {{ settings.complete_through }}
                group by experiment_id
                having
                    bool_and(is_final)
                    -- Missing rows that can stop the build must be looked for again.
                    {% if not settings.missing_units %}
                        and 100 * sum(n_without_row) <= sum(n)
                    {% endif %}
            {% else %}{{ riv_no_rows("experiment_id") }}
            {% endif %}
        )

    select
        named.experiment_id,
        named.arm_id,
        named.raw_experiment_id,
        named.raw_arm_id,
        spacing.stride,
        cast(named.experiment_number * spacing.stride as int) as experiment_key,
        cast(named.experiment_number * spacing.stride + named.arm_number as int) as arm_key,
        named.n_rows,
        named.n_all_rows - case when named.has_ids then named.n_rows else 0 end as n_missing_id,
        named.n_untimed,
        named.first_assigned_at,
        named.last_assigned_at,
        marked_final.experiment_id is not null as is_final,
        named.has_ids and already_stored.experiment_id is null as is_stale
    from named
    cross join spacing
    left join marked_final on named.experiment_id = marked_final.experiment_id
    left join already_stored on marked_final.experiment_id = already_stored.experiment_id
{% endif %}
