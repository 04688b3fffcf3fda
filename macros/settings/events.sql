{# riv_data_complete_through as the first microsecond that the data does not cover. #}
{% macro riv_read_complete_through() %}
    {% set given = riv_var("data_complete_through") %}
    {% set expected = "the last day with complete events: a date such as '2026-06-30', a timestamp, or SQL such as current_date - 2" %}
    {% do riv_expect(given is not none, "riv_data_complete_through", given, expected) %}
    {% set text = given | string | trim %}
    {% if not text[:1].isdigit() %}
        {% set query = (
            "select /* riv_data_complete_through */ "
            ~ riv_time_as_text("(" ~ text ~ ")")
            ~ " as through"
        ) %}
        {% set text = run_query(query)[0][0] | string %}
    {% endif %}
    {% set day = "(\\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])" %}
    {% set time = (
        "([ T]([01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d(\\.\\d+)?)?(Z|[+-]\\d\\d(:?\\d\\d)?)?)?"
    ) %}
    {% set match = modules.re.fullmatch(day ~ time, text) %}
    {% set datetime, timedelta = (
        modules.datetime.datetime,
        modules.datetime.timedelta,
    ) %}
    {% do riv_expect(
        match
        and (
            datetime(match[1] | int, match[2] | int, 1) + timedelta(match[3] | int - 1)
        ).month
        == match[2] | int,
        "riv_data_complete_through",
        given | string,
        expected,
    ) %}
    {% set moment = datetime.fromisoformat(text) + timedelta(0 if match[4] else 1) %}
    {% set utc = moment.replace(tzinfo=none) - (moment.utcoffset() or timedelta(0)) %}
    {{ return((utc - datetime(1970, 1, 1)) // timedelta(microseconds=1)) }}
{% endmacro %}


{# One scan checks the events that metrics use, and marks those dated by day. #}
{% macro riv_check_events(events, metrics) %}
    {% set time, found = riv_micros(events.columns.occurred_at), {} %}
    {% set query %}
        select
            {{ riv_as_text(events.columns.event.sql) }} as event,
            count(*) - count({{ events.columns.occurred_at.sql }}) as n_untimed,
            max(abs({{ time }} % {{ riv_days(1) }})) as time_of_day
        from {{ events.relation }}
        group by {{ events.columns.event.sql }}
    {% endset %}
    {% for row in run_query(query) if row[0] is not none %}
        {% do found.update({row[0]: row}) %}
    {% endfor %}
    {% for name, metric in metrics.items() if metric.event and found %}
        {% do riv_expect_choice("riv_metrics." ~ name ~ ".event", metric.event, found | sort) %}
        {% if found[metric.event][1] %}
            {% do riv_fail(
                "riv_events has "
                ~ found[metric.event][1]
                ~ " '"
                ~ metric.event
                ~ "' rows with no occurred_at, which no window can hold. Fill or remove them."
            ) %}
        {% endif %}
        {# Dates often arrive as timestamps at midnight, and a log may mix both kinds. #}
        {% do metric.update(is_daily=not found[metric.event][2]) %}
    {% endfor %}
{% endmacro %}
