-- For each experiment and definition, what has happened since it was stored: whether rows have
-- been deleted, and whether a metric is now computed another way. Both change its moments. A purge
-- spares the newest experiments, and a new definition spares none.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings = riv_settings() %}
with
    definitions as ({{ riv_definition_rows(settings) }}),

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
        from {{ ref("int_riv__fresh_moments") }}
        group by experiment_id, definition
    ),

    history as (
        select
            experiment_id,
            run_number,
            first_checksum + last_checksum as after_run,
            lag(first_checksum + last_checksum) over (
                partition by experiment_id order by run_number
            ) as before_run
        from ({{ riv_stored_rows() }}) as stored
        where kind = 'record' and definition = 'periods'
    ),

    -- Runs whose change to the sampled units has since been taken back, as after a faulty load.
    undone as (
        select history.run_number
        from history
        inner join
            (select * from {{ ref("int_riv__experiments") }}) as experiments
            on history.experiment_id = experiments.experiment_id
        where
            history.before_run <> 0
            and history.after_run <> 0
            and abs(history.before_run - history.after_run) > 1e-6
        group by history.run_number
        having
            2 * count(case when abs(first_checksum + last_checksum - before_run) <= 1e-6 then 1 end)
            > count(*)
    ),

    facts as (
        select
            experiments.*,
            definitions.definition,
            definitions.log_starts_at,
            {% for name in riv_store_format().record if name != "run_number" %}
                records.{{ name }} as stored_{{ name }},
            {% endfor %}
            -- Outdated moments hold again once the new code or data is taken back.
            coalesce(
                records.is_outdated
                and (records.upstream = '{{ settings.upstream }}' or undone.run_number is not null),
                false
            ) as is_restored,
            coalesce(records.version is not null and not records.is_outdated, false) as is_stored,
            coalesce(records.upstream <> '{{ settings.upstream }}', false) as is_upstream_new,
            reduced.experiment_id is not null as is_reduced,
            reduced.is_settled,
            changes.is_different,
            changes.has_moved,
            changes.has_shrunk,
            changes.has_grown,
            max(
                case
                    when records.version is null
                    then 0
                    when
                        reduced.experiment_id is null
                        and (experiments.is_stale or experiments.n_rows = 0)
                    then 1
                    -- The event log has lost its start, which this experiment's windows reach.
                    when
                        definitions.log_starts_at - {{ riv_days(1) }} > greatest(
                            coalesce(records.log_starts_at, 0),
                            coalesce(records.first_at, experiments.first_at, 0)
                            + definitions.first_gap
                        )
                    then 1
                    else coalesce(changes.share_lost, 0)
                end
            ) over (partition by experiments.experiment_id) as share_lost
        from (select * from {{ ref("int_riv__experiments") }}) as experiments
        cross join definitions
        {% for name, model in {
                "records": ref("stg_riv__stored"),
                "reduced": "reduced",
                "changes": ref("int_riv__changes"),
            }.items() %}
            left join
                (select * from {{ model }}) as {{ name }}
                on experiments.experiment_id = {{ name }}.experiment_id
                and definitions.definition = {{ name }}.definition
        {% endfor %}
        left join undone on records.run_number = undone.run_number
    ),

    -- Erasing single users on request leaves enough rows to compare.
    compared as (
        select *
        from facts
        where is_final and is_stored and is_reduced and is_all_rechecked and share_lost <= 0.01
    ),

    -- Half of those must give other means. Fewer values count only beside another sign, and where
    -- some running experiment has not changed, only in three or more.
    votes as (
        select
            definition,
            2 * count(case when has_moved and not has_shrunk then 1 end) >= count(*)
            or (
                2 * count(case when has_moved then 1 end) >= count(*)
                and count(
                    case when is_upstream_new or n_changed_samples > n_unchanged_samples then 1 end
                )
                > 0
                and (count(case when has_moved then 1 end) >= 3 or max(n_unchanged_samples) = 0)
            ) as is_redefined
        from compared
        group by definition
    ),

    -- With no final experiment to compare, the samples of the running ones decide.
    judged as (
        select
            facts.*,
            facts.definition <> 'periods'
            and coalesce(
                votes.is_redefined,
                n_unchanged_samples = 0 and (is_upstream_new or n_changed_samples >= 3)
            ) as is_redefined
        from facts
        left join votes on facts.definition = votes.definition
    )

select
    *,
    share_lost <= 0.01
    and count(case when has_shrunk and not is_redefined then 1 end) over (
        partition by experiment_id
    )
    = 0 as is_whole
from judged
