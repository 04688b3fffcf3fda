{# One scan checks the rows of each event metric, and adds to it:

   dated                "utc" or "local" if its rows are dated by day, else none
   first_gap, last_gap  its window, as the least and the most time from assignment to a row
   last_mature_at       the latest assignment whose window the log covers
   span                 its first time, its last that is not in the future, and its number of rows
#}
{% macro riv_read_events(settings) %}
    {% set found, day = riv_event_summary(settings), riv_days(1) %}
    {% set metrics = settings.metrics.values() | selectattr("window") | list %}
    {% set names, used = (
        found | reject("none") | sort,
        metrics | map(attribute="event") | select | list,
    ) %}
    {# A sample of a log may lack an event by chance, unless it has another that was perhaps meant. #}
    {% set may_lack = (
        settings.is_trial
        or not found
        or (found[none].n_rows < 30 and not names | reject("in", used) | list)
    ) %}
    {% set is_local = riv_has_local_dates(settings, found, metrics) %}
    {% for name, metric in settings.metrics.items() if metric.window %}
        {% set row = found.get(metric.get("event")) %}
        {% if not row and not may_lack %}
            {% do riv_expect_choice("riv_metrics." ~ name ~ ".event", metric.event, names) %}
        {% elif row and row.n_untimed %}
            {% do riv_fail(
                "riv_events has "
                ~ row.n_untimed
                ~ (" '" ~ metric.event ~ "'" if metric.event else "")
                ~ " rows with no occurred_at, which no window can hold. Fill or remove them."
            ) %}
        {% elif row and "is_said_dated" not in metric and row.n_midnight >= 30 and 4 * row.n_midnight > row.n_rows and 10 * row.n_quarter_hour < 9 * row.n_rows %}
            {% do riv_fail(
                "The rows of riv_events behind "
                ~ name
                ~ " mix dates and times: "
                ~ row.n_midnight
                ~ " of "
                ~ row.n_rows
                ~ " are at midnight UTC. Cast occurred_at to a date, or give the metric `dated: false` if those are true times."
            ) %}
        {% endif %}
        {% set is_dated = metric.get(
            "is_said_dated",
            row and (row.is_midnight or is_local and riv_may_be_local(row)),
        ) %}
        {% set dated = none if not is_dated else "utc" if row and row.is_midnight else "local" %}
        {# A dated row counts as its day's last moment, so after an assignment on that day. #}
        {% set shift = day - 1 if dated else 0 %}
        {% set start, end = riv_days(metric.window[0]), riv_days(metric.window[1]) %}
        {% set last_start = settings.complete_through - end %}
        {% do metric.update(
            dated=dated,
            first_gap=start - shift,
            last_gap=end - shift - 1,
            last_mature_at=(
                last_start - last_start % day + shift if dated == "utc" else last_start
            ),
            span=(
                [row.first_at, row.last_at or row.first_at, row.n_rows] | map("int") | list
                if row
                else [settings.complete_through, 0, 0]
            ),
        ) %}
    {% endfor %}
    {% do settings.update(
        log_starts_at=(found[none].first_at if found else settings.complete_through) | int
    ) %}
{% endmacro %}


{# {event: row} for each event in the log, and under `none` for all rows together. #}
{% macro riv_event_summary(settings) %}
    {% set found = {} %}
    {% set query %}
        with
            by_event as (
                select
                    event,
                    count(*) as n_rows,
                    count(*) - count(occurred_at) as n_untimed,
                    count(case when occurred_at % {{ riv_days(1) }} = 0 then 1 end) as n_midnight,
                    count(case when occurred_at % {{ riv_days(1 / 96) }} = 0 then 1 end) as n_quarter_hour,
                    min(occurred_at) as first_at,
                    max(case when occurred_at < {{ settings.complete_through }} then occurred_at end) as last_at
                from ({{ riv_event_times(settings) }}) as events
                group by event
            ),

            with_total as (
                select {{ riv_as_text("event") }} as event, n_rows, n_untimed, n_midnight, n_quarter_hour, first_at, last_at
                from by_event
                where event is not null
                union all
                select null, sum(n_rows), sum(n_untimed), sum(n_midnight), sum(n_quarter_hour), min(first_at), max(last_at)
                from by_event
                having count(*) > 0
            )

        select *, case when 10 * n_midnight >= 9 * n_rows then 1 else 0 end as is_midnight from with_total
    {% endset %}
    {% for row in run_query(query) %} {% do found.update({row.event: row}) %} {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro riv_event_times(settings) %}
    {% set input = settings.inputs.events %}
    select
        {{ input.columns.event.sql if input.columns.event else riv_as_text("null") }} as event,
        {{ input.columns.unit_id.sql }} as unit_id,
        {{ riv_time(input.columns.occurred_at) }} as occurred_at
    from {{ input.relation }}
{% endmacro %}


{# Every zone's midnight falls on a quarter of an hour. Fewer than 30 rows could do so by chance. #}
{% macro riv_may_be_local(row) %}
    {{
        return(
            row.n_rows >= 30 and 10 * row.n_quarter_hour >= 9 * row.n_rows and not row.is_midnight
        )
    }}
{% endmacro %}


{# Whether rows on the quarter hour are dated by local midnight, rather than rounded to the hour.
   If they are, a unit's rows keep one time of day from day to day, but for summer time. #}
{% macro riv_has_local_dates(settings, found, metrics) %}
    {% set names, hour = [], riv_days(1 / 24) %}
    {% for metric in metrics if "is_said_dated" not in metric and metric.get("event") in found and riv_may_be_local(found[metric.get("event")]) %}
        {% do names.append(metric.get("event")) %}
    {% endfor %}
    {% if not names %} {{ return(false) }} {% endif %}
    {% set query %}
        with
            events as (
                select unit_id, occurred_at, {{ riv_on_local_clock("occurred_at") }} % {{ riv_days(1) }} as clock
                from ({{ riv_event_times(settings) }}) as events
                where occurred_at % {{ riv_days(1 / 96) }} = 0
                {% if none not in names %}
                    and {{ riv_as_text("event") }} in ({% for name in names %} {{ riv_literal(name) }}{{ "," if not loop.last }} {% endfor %})
                {% endif %}
            ),

            units as (
                select max(clock) - min(clock) as spread from events group by unit_id having max(occurred_at) - min(occurred_at) > {{ 12 * hour }}
            )

        select
            (select count(*) from units) as n_units,
            (select count(*) from units where spread <= {{ hour }}) as n_steady,
            count(distinct clock) as n_clocks,
            max(clock) - min(clock) as spread
        from events
    {% endset %}
    {% set row = run_query(query)[0] %}
    {% if row.spread <= hour %} {{ return(true) }} {% endif %}
    {% if row.n_units >= 10 or row.n_clocks >= 24 %}
        {{ return(row.n_units >= 10 and 10 * row.n_steady >= 7 * row.n_units) }}
    {% endif %}
    {% do riv_fail(
        "The times in riv_events fall at only "
        ~ row.n_clocks
        ~ " times of day, as the local midnights of several zones do. "
        ~ "If they stand for days, cast occurred_at to a date and assigned_at to a local timestamp without a zone. "
        ~ "If they are true times, give those metrics `dated: false`."
    ) %}
{% endmacro %}
