{{ config(enabled=riv_has_units()) }}
{% set settings, arms, sums = riv_settings(), ref("stg_riv__arms"), ref("int_riv__sums") %}
{% set previous = riv_previous_moments() if settings else none %}
{% if previous and flags.EMPTY %}
    -- A dry run must not cost the user what is stored.
    select * from {{ previous }}
{% elif settings %}
    {% set plan = settings.plan %}
    with fresh as ({{ riv_audited_sums(settings, arms, sums) }})

    select
        experiment_id,
        arm_id,
        states,
        n,
        n_without_row,
        has_shared_units,
        means,
        comoments,
        -- Later data changes an immature unit, and the user will want to mend a NaN.
        is_final
        {% for population in plan.populations %}
            and {{ riv_stored_code(plan, population) }} <> {{ riv_reasons().immature }}
        {% endfor %}
        {% for _ in plan.metrics %}
            and not coalesce({{ riv_not_finite(riv_item("means", loop.index)) }}, false)
        {% endfor %} as is_final,
        cast({{ settings.complete_through }} as bigint) as complete_through,
        {{ riv_as_text("'" ~ plan.fingerprint ~ "'") }} as fingerprint,
        {{ riv_format_version() }} as format_version
    from fresh
    where experiment_id is not null
    {% if previous %}
        union all
        select *
        from {{ previous }}
        where
            fingerprint = '{{ plan.fingerprint }}'
            and experiment_id
            in (select experiment_id from {{ arms }} where arm_id is not null and not is_stale)
    {% endif %}
{% endif %}
