-- For each experiment and definition, which moments the results use, and the record to store.
--
-- fresh     those that this run reduced
-- stored    those in riv_stored_moments, which stay when the rows behind them are deleted
-- unusable  neither: rows are gone, and what is stored does not fit today's settings or metrics
{{ config(enabled=riv_has_units()) }}
{% set settings = riv_settings() %}
{% set experiments, fresh = ref("int_riv__experiments"), ref("int_riv__fresh_moments") %}
{% do riv_check_same_settings(settings, fresh) %}
{% set windows = settings.measured | selectattr("window") | map(attribute="first_gap") | list %}
with
    experiments as (select * from {{ experiments }}),

    records as (select * from {{ ref("stg_riv__stored") }}),

    changes as (select * from {{ ref("int_riv__changes") }}),

    definitions as (
        {{ riv_values(["definition"], (settings.definitions | list + ["periods"]) | batch(1)) }}
    ),

    -- Later data changes an immature unit, and the user will want to mend a NaN or missing rows.
    reduced as (
        select
            experiment_id,
            definition,
            count(
                case
                    when
                        reason = 'immature'
                        or {{ riv_not_finite("mean") }}
                        or {{ riv_not_finite("covariance") }}
                    then 1
                end
            )
            = 0
            {% if not settings.missing_units %}
                and 100 * sum(case when reason = 'no_outcomes_row' then n else 0 end)
                <= sum(case when kind in ('count', 'period') then n end)
            {% endif %} as is_settled
        from {{ fresh }}
        group by experiment_id, definition
    ),

    -- The share of an experiment's rows that have been deleted since it was stored.
    losses as (
        select
            records.experiment_id,
            case
                when
                    reduced.experiment_id is null
                    and (experiments.is_stale or experiments.n_rows = 0)
                then 1
                {% if windows %}
                    -- The event log has lost its start, which this experiment's windows reach.
                    when
                        {{ settings.log_starts_at }} - {{ riv_days(1) }} > greatest(
                            coalesce(records.log_starts_at, 0),
                            coalesce(records.first_at, experiments.first_at) + {{ windows | min }}
                        )
                    then 1
                {% endif %}
                else coalesce(worst.share_lost, 0)
            end as share_lost
        from records
        inner join experiments on records.experiment_id = experiments.experiment_id
        left join
            reduced
            on records.experiment_id = reduced.experiment_id
            and records.definition = reduced.definition
        left join
            (
                select experiment_id, max(share_lost) as share_lost
                from changes
                group by experiment_id
            ) as worst
            on records.experiment_id = worst.experiment_id
        where records.definition = 'periods' and records.version is not null
    ),

    facts as (
        select
            experiments.*,
            definitions.definition,
            records.version as stored_version,
            coalesce(records.version is not null and not records.is_outdated, false) as is_stored,
            coalesce(records.is_outdated, false) as was_outdated,
            records.upstream <> '{{ settings.upstream }}' as is_upstream_new,
            coalesce(
                records.recipe = experiments.recipe
                and records.n_rows = experiments.n_rows
                and records.n_sampled_rows = experiments.n_sampled_rows
                and abs(records.checksum - experiments.checksum) <= 1e-6
                and records.complete_through <= {{ settings.complete_through }},
                false
            ) as is_record_current,
            records.first_at as stored_first_at,
            records.last_at as stored_last_at,
            records.log_starts_at as stored_log_starts_at,
            reduced.experiment_id is not null as is_reduced,
            reduced.is_settled,
            changes.is_different,
            changes.has_moved,
            coalesce(losses.share_lost, 0) as share_lost,
            -- Erasing single users on request leaves an experiment whole enough to reduce again.
            coalesce(losses.share_lost, 0) <= 0.01 as is_whole
        from experiments
        cross join definitions
        left join
            records
            on experiments.experiment_id = records.experiment_id
            and definitions.definition = records.definition
        left join
            reduced
            on experiments.experiment_id = reduced.experiment_id
            and definitions.definition = reduced.definition
        left join
            changes
            on experiments.experiment_id = changes.experiment_id
            and definitions.definition = changes.definition
        left join losses on experiments.experiment_id = losses.experiment_id
    ),

    -- A metric has a new definition if half of the whole final experiments now give other means.
    -- With
    -- none to compare, new code upstream is taken for one, unless some sample is as it was.
    redefined as (
        select
            definition,
            coalesce(
                avg(
                    case
                        when is_final and is_whole and is_stored and is_all_rechecked
                        then cast(has_moved as int)
                    end
                )
                >= 0.5,
                count(
                    case when is_stored and is_upstream_new and not has_unchanged_sample then 1 end
                )
                > 0
            )
            and definition <> 'periods' as is_redefined
        from facts
        group by definition
    ),

    chosen as (
        select
            facts.*,
            redefined.is_redefined,
            case
                when {{ "true" if settings.is_trial else "not is_final" }}
                then case when is_reduced then 'fresh' end
                when not (is_reduced and is_whole)
                then case when is_stored and not is_redefined then 'stored' else 'unusable' end
                when not is_stored or is_redefined and is_different
                then 'fresh'
                when is_different and is_due and share_lost = 0
                then 'fresh'
                else 'stored'
            end as source
        from facts
        inner join redefined on facts.definition = redefined.definition
    ),

    recorded as (
        select
            *,
            case
                when source = 'fresh'
                then case when is_final and is_settled then run_number end
                else stored_version
            end as version,
            case
                when source = 'fresh'
                then false
                when source = 'stored'
                then false
                else was_outdated or is_redefined
            end as is_outdated
        from chosen
    )

select
    experiment_id,
    definition,
    source,
    is_whole,
    {{ "false" if settings.is_trial or not settings.has_finals else "has_list" }}
    and (
        coalesce(version, -1) <> coalesce(stored_version, -1)
        or is_outdated <> was_outdated
        or not is_record_current
        and (version is not null or definition = 'periods')
    ) as is_new_record,
    run_number,
    version,
    is_outdated,
    recipe,
    {{ riv_as_text("'" ~ settings.upstream ~ "'") }} as upstream,
    n_rows,
    n_sampled_rows,
    checksum,
    cast({{ settings.complete_through }} as bigint) as complete_through,
    case
        when source = 'fresh' then first_at else coalesce(stored_first_at, first_at)
    end as first_at,
    case when source = 'fresh' then last_at else coalesce(stored_last_at, last_at) end as last_at,
    case
        when source = 'fresh'
        then cast({{ settings.log_starts_at }} as bigint)
        else stored_log_starts_at
    end as log_starts_at
from recorded
