-- Units by analysis, arm and the reason, if any, that they are left out. All input forms meet here.
{{ config(post_hook="{{ riv_check_counts() }}") }}
{% set settings = riv_settings() %}
with
    counts as (
        select *
        from {{ ref("int_riv__unit_counts" if riv_has_units() else "int_riv__summary_counts") }}
    ),

    ids as (select distinct experiment_id from counts where experiment_id is not null),

    filtered as (
        select analysis, experiment_id
        from counts
        where 1 = 0
        {% for analysis in settings.analyses if analysis.where %}
            union all
            select {{ riv_literal(analysis.name) }}, experiment_id
            from ids
            where
                experiment_id not in (
                    {{ riv_matching_experiments(analysis, settings.inputs, "select * from ids") }}
                )
        {% endfor %}
    )

select
    counts.analysis,
    counts.experiment_id,
    counts.arm_id,
    case when filtered.experiment_id is null then counts.reason else 'filtered' end as reason,
    cast(counts.n_units as bigint) as n_units,
    cast(counts.n_without_row as bigint) as n_without_row,
    counts.is_baseline
from counts
left join
    filtered
    on counts.analysis = filtered.analysis
    and counts.experiment_id = filtered.experiment_id
