-- DuckDB macros that read one text cell. Each gives NULL where the cell does not fit.
-- `case` and `coalesce` are lazy, so clean cells pay only for the first branch.
create or replace temp macro tidy(cell) as
case
    when strlen(cell) = length(cell) and unicode(cell) > 32 and unicode(cell[-1]) > 32
    then cell
    when unicode(cell) between 33 and 126 and unicode(cell[-1]) between 33 and 126
    then nfc_normalize(cell)
    else nullif(nfc_normalize(regexp_replace(cell, '^[\pZ\pC]+|[\pZ\pC]+$', '', 'g')), '')
end
;

create or replace temp macro is_missing(cell) as
(cell is null or lower(cell) in ('na', 'n/a', '#n/a', '<na>', 'nat', 'null', 'none', '\n', '-', '.'))
;

create or replace temp macro is_rounded_number(cell) as
(contains(cell, '+') and regexp_full_match(cell, '\d([.,]\d+)?E\+\d+|\d[.,]\d+e\+\d+'))
;

create or replace temp macro is_formatted_number(cell) as
regexp_full_match(cell, '\d+[.,]00?|\d{1,3}((,\d{3})+|(\.\d{3}){1,2})')
;

create or replace temp macro as_boolean(cell) as
case
    when lower(cell) in ('true', 't', 'yes', 'y', '1', '1.0')
    then true
    when lower(cell) in ('false', 'f', 'no', 'n', '0', '0.0')
    then false
end
;

-- Takes `point` as the decimal mark. Thousands may be set off by `other`, a space or
-- an apostrophe, but only in threes: 1,5 is never fifteen.
create or replace temp macro as_number(cell, point, other) as
coalesce(
    try_cast(case when point = '.' then cell when not contains(cell, '.') then replace(cell, ',', '.') end as double),
    case
        when
            regexp_full_match(
                cell,
                '[-+−]?(\d+|[1-9]\d{0,2}([\pZ''’' || other || ']\d{3})+)([' || point || ']\d+)?([eE][-+]?\d+)?'
            )
        then
            try_cast(
                translate(
                    regexp_replace(cell, '[\pZ''’' || other || ']', '', 'g'), point || '−', '.-'
                ) as double
            )
    end,
    case when lower(cell) in ('true', 'yes', 'false', 'no') then as_boolean(cell)::double end
)
;

create or replace temp macro year_first(cell, date_order) as
regexp_replace(
    regexp_replace(
        regexp_replace(cell, '^(\d{4})[/.](\d\d?)[/.](\d\d?)', '\1-\2-\3'),
        '^(\d\d?)\.(\d\d?)\.(\d{4}),?',
        '\3-\2-\1'
    ),
    '^(\d\d?)[-/](\d\d?)[-/](\d{4}),?',
    if(date_order = 'dmy', '\3-\2-\1', '\3-\1-\2')
)
;

create or replace temp macro time_formats() as
flatten(
    list_transform(
        ['%Y-%m-%d', '%d %b %Y', '%d %B %Y', '%d-%b-%Y', '%b %d %Y', '%B %d %Y'],
        lambda day: [day, day || ' %H:%M', day || ' %H:%M:%S', day || ' %I:%M %p', day || ' %I:%M:%S %p']
    )
)
;

-- The patterns keep out what DuckDB would misread: 01-02-24 as the year 1, BST as the
-- time in Bangladesh, and an offset or PM, which a cast to timestamp drops.
create or replace temp macro as_unambiguous_time(cell) as
case
    when regexp_full_match(cell, '\d{4}-[-+\d T:.]+(Z|UTC|GMT)?')
    then try_cast(regexp_replace(cell, ' ([-+])', '\1') as timestamptz)::timestamp
    when regexp_matches(cell, '^\d{4}-|[a-zA-Z].*[ -]\d{4}( |,|$)')
    then try_strptime(replace(cell, ',', ''), time_formats())
end
;

-- `like` takes the two commonest spellings at a quarter of a regular expression's cost.
create or replace temp macro as_time(cell, date_order) as
case
    when cell like '____-__-__ __:__:__' or cell like '____-__-__T__:__:__.___Z'
    then try_cast(cell as timestamp)
    when regexp_full_match(cell, '\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?')
    then try_cast(cell as timestamp)
    else as_unambiguous_time(year_first(cell, date_order))
end
;
