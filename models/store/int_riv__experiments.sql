-- One row for each experiment in the log or in the store. The reduction needs two of its columns:
-- period_length, and is_stale, which is false only for a final experiment whose stored moments
-- still hold. The rest serves the store, and can wait for a second reading.
{{ config(enabled=riv_has_units(), post_hook="{{ riv_check_times() }}") }}
{% set settings = riv_settings() %}
with
    logged as (
        select
            experiment_id,
            max(experiment_number) as experiment_number,
            cast(sum(n_rows) as bigint) as n_rows,
            sum(n_untimed) as n_untimed,
            min(first_at) as first_at,
            max(last_at) as last_at,
            -- How long arrivals at an even pace would take to be as spread out as these.
            sqrt(12) * max(time_spread) as duration,
            max(settings_key) as settings_key
        from {{ ref("stg_riv__arms") }}
        where has_ids and n_rows > 0
        group by experiment_id
    ),

    listed as ({{ riv_listed_experiments(settings) }}),

    records as (select * from {{ ref("stg_riv__stored") }}),

    -- Every stored experiment has a record for its periods.
    last_seen as (select * from records where definition = 'periods'),

    usable as (
        select
            experiment_id,
            count(*) as n_definitions,
            min(upstream) as upstream_a,
            max(upstream) as upstream_b
        from records
        where
            version is not null
            and not is_outdated
            and definition in ({{ riv_definition_names(settings) }})
        group by experiment_id
    ),

    ids as (
        select experiment_id
        from logged
        union
        select experiment_id
        from last_seen
        where version is not null
    ),

    described as (
        select
            ids.experiment_id,
            logged.experiment_number,
            coalesce(logged.n_rows, 0) as n_rows,
            logged.n_untimed,
            logged.first_at,
            logged.last_at,
            logged.duration,
            logged.settings_key,
            listed.starts_at,
            listed.ends_at,
            coalesce(listed.is_final, false) as is_final,
            coalesce(checksums.first_checksum, 0) as first_checksum,
            coalesce(checksums.last_checksum, 0) as last_checksum,
            md5(
                concat_ws(
                    '|',
                    '{{ settings.recipe }}',
                    coalesce(listed.starts_at, 0),
                    coalesce(listed.ends_at, 0)
                )
            ) as recipe
        from ids
        left join logged on ids.experiment_id = logged.experiment_id
        left join listed on ids.experiment_id = listed.experiment_id
        left join
            (select * from {{ ref("int_riv__checksums") }}) as checksums
            on ids.experiment_id = checksums.experiment_id
    ),

    compared as (
        select
            described.*,
            -- A reason of its own to replace its stored moments.
            {{ "true" if flags.FULL_REFRESH else "false" }}
            or coalesce(usable.n_definitions, 0) <= {{ settings.definitions | length }}
            or coalesce(last_seen.recipe, '') <> described.recipe
            or last_seen.complete_through > {{ settings.complete_through }}
            or described.n_rows > 2 * last_seen.n_rows as is_due,
            -- Whether the sampled units' metrics have changed; NULL if that cannot be told.
            case
                when described.first_checksum = 0 and described.last_checksum = 0
                then null
                when last_seen.n_rows = described.n_rows
                then
                    abs(last_seen.first_checksum - described.first_checksum)
                    + abs(last_seen.last_checksum - described.last_checksum)
                    > 1e-6
                when
                    described.first_checksum <> 0
                    and abs(last_seen.first_checksum - described.first_checksum) <= 1e-6
                then false
            end as has_new_checksum,
            coalesce(
                usable.upstream_a <> '{{ settings.upstream }}'
                or usable.upstream_b <> '{{ settings.upstream }}',
                false
            ) as has_new_upstream
        from described
        left join last_seen on described.experiment_id = last_seen.experiment_id
        left join usable on described.experiment_id = usable.experiment_id
    ),

    -- A sign that some metric may have a new definition, which would concern every experiment.
    overall as (
        select
            {{ "true" if flags.FULL_REFRESH else "false" }}
            or count(case when has_new_upstream or (is_final and has_new_checksum) then 1 end)
            > 0 as is_all_rechecked,
            count(case when not is_final and has_new_checksum then 1 end) as n_changed_samples,
            count(case when not has_new_checksum then 1 end) as n_unchanged_samples,
            (select coalesce(max(run_number), 0) + 1 from records) as run_number,
            -- A dry run can empty the user's list, which then says nothing about any experiment.
            (select count(*) > 0 from listed) as has_list
        from compared
    )

select
    compared.*,
    overall.*,
    compared.n_rows > 0
    and (
        {{
            (
                "true"
                if settings.is_trial
                else "not compared.is_final or compared.is_due or overall.is_all_rechecked"
            )
        }}
    ) as is_stale,
    -- If its split changed, it is cut into periods of a day, halved up to ten times: short enough
    -- to make one for every 100 units, but from 8 to 128 in all.
    {% set n_periods = "least(greatest(compared.n_rows / 1e2, 8), 128)" %}
    {% set per_day = n_periods ~ " * 864e8 / greatest(coalesce(compared.duration, 0), 1)" %}
    cast(
        864e8 / power(2, least(10, ceil(ln(greatest(1, {{ per_day }})) / ln(2)))) as bigint
    ) as period_length
from compared
cross join overall
