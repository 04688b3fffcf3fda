{% macro riv_read_event_metric(setting, entry, inputs) %}
    {% set window = entry.window_days %}
    {% do riv_expect(
        inputs.events,
        "riv_events",
        none,
        "a table of events, since " ~ setting ~ " is an event metric",
    ) %}
    {% do riv_expect_keys(
        setting ~ ", an event metric,",
        entry,
        ["event", "aggregate", "window_days", "cap"],
    ) %}
    {% do riv_expect(
        riv_is_name(entry.event),
        setting ~ ".event",
        entry.event,
        "one event's name",
    ) %}
    {% do riv_expect_choice(setting ~ ".aggregate", entry.aggregate, ["sum", "count", "any"]) %}
    {% do riv_expect(
        riv_is_list(window)
        and window | length == 2
        and riv_is_number(window[0])
        and riv_is_number(window[1])
        and -36500 <= window[0] < window[1] <= 36500,
        setting ~ ".window_days",
        window,
        "[start, end] in days from first assignment, with start before end, such as [0, 28]",
    ) %}
    {% do riv_require_column(inputs, "assignments", "assigned_at", "time") %}
    {% if entry.aggregate == "sum" %}
        {% do riv_require_column(inputs, "events", "value", "number") %}
    {% endif %}
    {{
        return(
            {
                "event": entry.event | string,
                "aggregate": entry.aggregate,
                "window": window,
            }
        )
    }}
{% endmacro %}


{# riv_data_complete_through as (its text, the query if it is SQL, the message if it is wrong). #}
{% macro riv_given_complete_through() %}
    {% set given = riv_var("data_complete_through") %}
    {% set text = given | string | trim %}
    {% set is_sql = given is not none and not text[:1].isdigit() %}
    {% set query = (
        "select " ~ riv_time_as_text("(" ~ text ~ ")") ~ " as through" if is_sql else none
    ) %}
    {% set message = riv_unexpected(
        "riv_data_complete_through",
        none if given is none else text,
        "the last day with complete events: a date such as '2026-06-30', a timestamp, or SQL such as current_date - 2",
    ) %}
    {{ return((text, query, message)) }}
{% endmacro %}


{% macro riv_date_trials(inputs) %}
    {% set _, query, message = riv_given_complete_through() if inputs.events else [none] * 3 %}
    {{ return([(message, query)] if query else []) }}
{% endmacro %}


{# riv_data_complete_through as the first microsecond that the data does not cover. #}
{% macro riv_read_complete_through() %}
    {% set text, query, message = riv_given_complete_through() %}
    {% set text = run_query(query)[0][0] | string if query else text %}
    {% set day = "(\\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])" %}
    {% set time = (
        "([ T]([01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d(\\.\\d+)?)?(Z|[+-]\\d\\d(:?\\d\\d)?)?)?"
    ) %}
    {% set match = modules.re.fullmatch(day ~ time, text) %}
    {% set datetime, timedelta = (
        modules.datetime.datetime,
        modules.datetime.timedelta,
    ) %}
    {% set date = match and datetime(match[1] | int, match[2] | int, 1) + timedelta(
        match[3] | int - 1
    ) %}
    {% if not match or date.month != match[2] | int %} {% do riv_fail(message) %} {% endif %}
    {% set moment = datetime.fromisoformat(text) + timedelta(0 if match[4] else 1) %}
    {% set utc = moment.replace(tzinfo=none) - (moment.utcoffset() or timedelta(0)) %}
    {{ return((utc - datetime(1970, 1, 1)) // timedelta(microseconds=1)) }}
{% endmacro %}


{# One scan checks the events that metrics use, and marks those dated by day. For the health checks:

   event_spans   each one's [first time, last time that is not in the future, number of rows]
   event_clocks  each one's [earliest, latest] time of day, in microseconds from midnight UTC
#}
{% macro riv_read_events(settings) %}
    {% set events, found, spans, clocks = settings.inputs.events, {}, {}, {} %}
    {# The clock turns over at 16:30 UTC, which summer time moves no zone's midnight across. #}
    {% set turn = riv_days(7.5 / 24) %}
    {% set clock = "(happened_at + " ~ turn ~ ") % " ~ riv_days(1) %}
    {% set query %}
        select
            {{ riv_as_text("event") }} as event,
            count(*) - count(happened_at) as n_untimed,
            max(abs(happened_at % {{ riv_days(1) }})) as time_of_day,
            min({{ clock }}) - {{ turn }} as earliest,
            max({{ clock }}) - {{ turn }} as latest,
            min(happened_at) as first_at,
            max(case when happened_at < {{ settings.complete_through }} then happened_at end) as last_at,
            count(*) as n_rows
        from (
            select {{ events.columns.event.sql }} as event, {{ riv_micros(events.columns.occurred_at) }} as happened_at
            from {{ events.relation }}
        ) as events
        group by events.event
    {% endset %}
    {% for row in run_query(query) if row.event is not none %}
        {% do found.update({row.event: row}) %}
    {% endfor %}
    {# A sample of a log may lack an event by chance, unless it has another that was perhaps meant. #}
    {% set used = settings.metrics.values() | selectattr("event") | map(attribute="event") | list %}
    {% set is_sample = (
        found.values() | sum(attribute="n_rows") < 30
        and not found | reject("in", used) | list
    ) %}
    {% for name, metric in settings.metrics.items() if metric.event and (metric.event in found or not is_sample) %}
        {% do riv_expect_choice("riv_metrics." ~ name ~ ".event", metric.event, found | sort) %}
        {% set row = found[metric.event] %}
        {% if row.n_untimed %}
            {% do riv_fail(
                "riv_events has "
                ~ row.n_untimed
                ~ " '"
                ~ metric.event
                ~ "' rows with no occurred_at, which no window can hold. Fill or remove them."
            ) %}
        {% endif %}
        {# Dates often arrive as timestamps at midnight, and a log may mix both kinds. #}
        {% do metric.update(is_daily=not row.time_of_day) %}
        {% do spans.update(
            {
                metric.event: [row.first_at, row.last_at or row.first_at, row.n_rows]
                | map("int")
                | list
            }
        ) %}
        {% do clocks.update({metric.event: [row.earliest | int, row.latest | int]}) %}
    {% endfor %}
    {{ return({"event_spans": spans, "event_clocks": clocks}) }}
{% endmacro %}
