{# An input's rows, with ids as text, numbers as doubles and NULL for absent columns. #}
{% macro riv_summary_rows(input, ids, numbers) %}
    {% set as_of = input.columns.as_of %}
    select
        {% for name in ids %}
            {{ riv_as_text(input.columns[name].sql if name in input.columns else "'treatment'") }}
            as {{ name }},
        {% endfor %}
        {% for name in numbers %} {{ riv_number(input.columns[name]) }} as {{ name }}, {% endfor %}
        {% if input.columns.experiment_id %}
            {{ input.columns.experiment_id.sql }} as raw_experiment_id,
        {% endif %}
        {% if not as_of %} 0
        {% elif as_of.kind == "text" %} cast({{ as_of.sql }} as timestamp)
        {% else %} {{ as_of.sql }}
        {% endif %} as as_of
    from {{ input.relation }}
{% endmacro %}


{# One row for each `snapshot` and arm, from the snapshot's latest as_of. All arms must cover the
   same period, so an arm that this snapshot lacks gets NULLs. Copies count once. #}
{% macro riv_latest(rows, snapshot, numbers) %}
    {% set keys = (snapshot + ["arm_id"]) | join(", ") %}
    select
        {{ keys }},
        {% for name in numbers %}
            max(case when is_latest then {{ name }} end) as {{ name }},
        {% endfor %}
        coalesce(
            {% for name in numbers %}
                {% set value = "(case when is_latest then " ~ name ~ " end)" %}
                {{ "or" if not loop.first }} max{{ value }} - min{{ value }}
                > 1e-12 * abs(max{{ value }})
            {% endfor %},
            false
        ) as is_conflict
    from
        (
            select
                *,
                as_of is null
                or as_of = max(as_of) over (partition by {{ snapshot | join(", ") }}) as is_latest
            from {{ rows }}
        ) as dated
    group by {{ keys }}
{% endmacro %}


{# Each metric's name in the analyses beside its name in the input. #}
{% macro riv_metric_sources(settings) %}
    {% set rows = [] %}
    {% for name, metric in settings.metrics.items() if metric.column %}
        {% do rows.append([name, metric.column]) %}
    {% endfor %}
    {{ riv_values(["name", "source_name"], rows) }}
{% endmacro %}


{% macro riv_from_summaries(input) %}
    {% set variances = {
        "variance": "variance",
        "std_dev": "std_dev * abs(std_dev)",
        "std_error": "n * std_error * abs(std_error)",
    } %}
    {% set spreads = variances | select("in", input.columns) | list %}
    {% set mapped = [] %}
    {% for name in spreads if input.columns[name].is_mapped %}
        {% do mapped.append(name) %}
    {% endfor %}
    with
        given as (
            {{
                riv_summary_rows(
                    input,
                    ["experiment_id", "arm_id", "metric"],
                    ["n", "mean"] + spreads,
                )
            }}
        ),

        with_variance as (
            select
                experiment_id,
                raw_experiment_id,
                arm_id,
                metric,
                as_of,
                n,
                case when n <> 0 then mean end as mean,
                -- A negative spread stays negative, for the check to find.
                coalesce(
                    {% for name in mapped or spreads %}{{ variances[name] }}, {% endfor %} null
                ) as variance
            from given
        )

        {{
            riv_latest(
                "with_variance",
                ["experiment_id", "raw_experiment_id", "metric"],
                ["n", "mean", "variance"],
            )
        }}
{% endmacro %}


{# An effect is an arm's mean beside a control at zero, with no n. Variances are of the means. #}
{% macro riv_from_effects(input, arms) %}
    {% set numbers = ["effect", "std_error", "control_std_error"] %}
    with
        given as ({{ riv_summary_rows(input, ["experiment_id", "arm_id", "metric"], numbers) }}),

        latest as (
            {{ riv_latest("given", ["experiment_id", "raw_experiment_id", "metric"], numbers) }}
        ),

        marked as (
            select experiment_id, min(arm_id) as control_id
            from ({{ riv_arm_rows(arms) }}) as arms
            where is_control
            group by experiment_id
        ),

        labelled as (
            select
                latest.*,
                coalesce(
                    marked.control_id,
                    min(case when lower(latest.arm_id) = 'control' then latest.arm_id end) over (
                        partition by latest.experiment_id
                    ),
                    'control'
                ) as control_id,
                coalesce(
                    latest.arm_id = marked.control_id, lower(latest.arm_id) = 'control', false
                ) as is_control
            from latest
            left join marked on latest.experiment_id = marked.experiment_id
        ),

        controls as (
            select
                experiment_id,
                raw_experiment_id,
                metric,
                min(control_id) as arm_id,
                coalesce(
                    min(
                        case when not is_control then control_std_error * abs(control_std_error) end
                    ),
                    0
                ) as variance,
                -- An export may list the control against itself, but only with no
                -- effect.
                coalesce(bool_or(is_control and effect <> 0), false) as is_conflict
            from labelled
            group by experiment_id, raw_experiment_id, metric
        )

    select
        experiment_id,
        raw_experiment_id,
        metric,
        arm_id,
        {{ riv_as_double("null") }} as n,
        {{ riv_as_double(0) }} as mean,
        variance,
        is_conflict
    from controls
    union all
    select
        labelled.experiment_id,
        labelled.raw_experiment_id,
        labelled.metric,
        labelled.arm_id,
        null,
        labelled.effect,
        labelled.std_error * abs(labelled.std_error) - controls.variance,
        labelled.is_conflict
    from labelled
    left join
        controls
        on labelled.experiment_id = controls.experiment_id
        and labelled.metric = controls.metric
    where not labelled.is_control
{% endmacro %}


{# A table of pairs of metrics, under the analyses' names and with each pair in one order. #}
{% macro riv_ordered_pairs(settings, input, ids, number) %}
    select
        {% for name in ["experiment_id", "arm_id"] %}
            {{ "given." ~ name if name in ids else riv_as_text("null") }} as {{ name }},
        {% endfor %}
        least(a.name, b.name) as metric_a,
        greatest(a.name, b.name) as metric_b,
        given.{{ number }} as amount,
        given.as_of
    from ({{ riv_summary_rows(input, ids + ["metric_a", "metric_b"], [number]) }}) as given
    inner join ({{ riv_metric_sources(settings) }}) as a on given.metric_a = a.source_name
    inner join ({{ riv_metric_sources(settings) }}) as b on given.metric_b = b.source_name
    where a.name <> b.name
{% endmacro %}
