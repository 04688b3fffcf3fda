-- For each experiment and definition, which moments the results use, and the record to store.
-- Unless an experiment is final, the answer is `fresh`.
--
-- fresh: those that this run reduced.
-- stored: those in riv_stored_moments, which stay when the rows behind them are deleted.
-- unusable: neither. Rows are gone, and what is stored does not fit today's settings or metrics.
{{ config(enabled=riv_has_units()) }}
{% set settings = riv_settings() %}
{% do riv_check_same_settings(settings, ref("int_riv__fresh_moments")) %}
with
    chosen as (
        select
            *,
            case
                when {{ "true" if settings.is_trial else "not is_final" }}
                then case when is_reduced then 'fresh' end
                when not (is_reduced and is_whole)
                then
                    case
                        when is_restored or (is_stored and not is_redefined)
                        then 'stored'
                        else 'unusable'
                    end
                when not is_stored
                then 'fresh'
                when is_different and (is_redefined or has_grown or (is_due and share_lost = 0))
                then 'fresh'
                else 'stored'
            end as source
        from {{ ref("int_riv__verdicts") }}
    ),

    recorded as (
        select
            *,
            case
                when source = 'fresh'
                then case when is_final and is_settled then run_number end
                else stored_version
            end as version,
            source is distinct from 'fresh'
            and not is_restored
            and (
                coalesce(stored_is_outdated, false) or (is_stored and is_redefined)
            ) as is_outdated,
            coalesce(
                stored_recipe = recipe
                and stored_n_rows = n_rows
                and stored_complete_through <= {{ settings.complete_through }}
                and abs(stored_first_checksum - first_checksum)
                + abs(stored_last_checksum - last_checksum)
                <= 1e-6,
                false
            ) as is_record_current
        from chosen
    )

select
    experiment_id,
    definition,
    source,
    is_whole,
    {{ "has_list" if settings.has_finals and not settings.is_trial else "false" }}
    and (
        version is distinct from stored_version
        or is_outdated <> coalesce(stored_is_outdated, false)
        or (
            not is_record_current
            and not is_outdated
            and (version is not null or definition = 'periods')
        )
    ) as is_new_record,
    run_number,
    version,
    is_outdated,
    recipe,
    -- Outdated moments keep the hash of the code that they were made with, if that is what changed.
    case
        when not is_outdated
        then {{ riv_as_text("'" ~ settings.upstream ~ "'") }}
        when is_upstream_new
        then stored_upstream
    end as upstream,
    n_rows,
    first_checksum,
    last_checksum,
    cast({{ settings.complete_through }} as bigint) as complete_through,
    case
        when source = 'fresh' then first_at else coalesce(stored_first_at, first_at)
    end as first_at,
    case when source = 'fresh' then last_at else coalesce(stored_last_at, last_at) end as last_at,
    case
        when source = 'fresh' then cast(log_starts_at as bigint) else stored_log_starts_at
    end as log_starts_at
from recorded
