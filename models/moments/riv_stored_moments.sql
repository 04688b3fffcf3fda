{{ config(enabled=riv_has_units()) }}
{% set settings, arms, sums = (
    riv_settings(),
    ref("stg_riv__arms"),
    ref("int_riv__sums"),
) %}
{% if settings %}
    {% set plan, previous = settings.plan, riv_previous_moments() %}
    {% set is_repeated, is_imprecise = (
        riv_audit(plan, arms, sums) if riv_is_building() else (false, false)
    ) %}
    {% if is_repeated %} {% do riv_check_outcome_conflicts(settings) %} {% endif %}
    with
        {% if is_repeated or is_imprecise %}
            suspect as (
                {% if is_repeated %}select experiment_id from {{ sums }}
                {% else %}{{ riv_imprecise_experiments(plan, sums) }}
                {% endif %}
            ),
        {% endif %}

        fresh as (
            select *
            from {{ sums }}
            {% if is_repeated or is_imprecise %}
                where experiment_id not in (select experiment_id from suspect)
                union all
                select *
                from
                    (
                        {{
                            riv_reduce(
                                settings,
                                "select * from "
                                ~ arms
                                ~ " where is_stale and experiment_id in (select experiment_id from suspect)",
                                "select * from " ~ sums,
                                is_repeated,
                            )
                        }}
                    ) as rescanned
            {% endif %}
        )

    select
        experiment_id,
        arm_id,
        states,
        n,
        n_without_row,
        has_shared_units,
        means,
        comoments,
        -- Later data changes an experiment for as long as one of its units is immature.
        is_final
        {% for population in plan.populations %}
            and {{ riv_stored_code(plan, population) }} <> {{ riv_reasons().immature }}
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
            and experiment_id in (
                select experiment_id
                from {{ arms }}
                where arm_id is not null and not is_stale
            )
    {% endif %}
{% endif %}
