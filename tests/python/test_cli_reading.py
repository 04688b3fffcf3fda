"""A file as people save it gives the clean file's values, or a message that names the cause."""

import csv
import gzip
import io
import random
import re
from datetime import date, datetime

import duckdb
import jinja2
import pytest

from regularized_iv import duck
from regularized_iv.cli.inputs import INPUTS
from regularized_iv.cli.path import project_folder
from regularized_iv.cli.reading import Spelling, load_file, wanted_columns
from regularized_iv.errors import InputError

CLEAN = "unit_id,y,x\n007,1234.5,-2\n7,0.25,\n"
VALUES = [("007", 1234.5, -2.0), ("7", 0.25, None)]


@pytest.fixture
def read(tmp_path):
    def rows(
        content, kind="outcomes", select="*", name="in.csv", where="", columns=None, **spelling
    ):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        analysis = {"outcome": "y", "drivers": ["x"], "where": where}
        wanted = wanted_columns(kind, {"riv_analyses": [analysis], "riv_columns": columns or {}})
        with duck.connect() as connection:
            load_file(connection, path, "loaded", wanted, Spelling(**spelling))
            return connection.sql(f"select {select} from loaded").fetchall()

    return rows


def times(read, cells, **spelling):
    lines = [f"1;buy;{cell}" for cell in cells]
    content = "\n".join(["unit_id;event;occurred_at", *lines])
    return [time for (time,) in read(content, "events", "occurred_at", **spelling)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        "unit_id;y;x\n007;1234,5;-2\n7;0,25;\n",
        "unit_id;y;x\n007;1.234,5;-2\n7;0,25;NA\n",
        "unit_id;y;x\n007;1\u00a0234,5;\u22122\n7;2,5E-01;#N/A\n",
        'unit_id,y,x\n007,"1,234.5",-2\n7,.25,null\n',
        'unit_id,y,x\n007,"1234,5",-2\n7,"0,25",\\N\n',
        "Unit ID ,Y,X\n007,1234.5,-2\n7,0.25,-\n",
        'Report on "y", by unit, with x\n\n' + CLEAN,
        "sep=,\n" + CLEAN,
        "Grouped by,unit_id\n" + CLEAN,
        'unit_id,y,x,"Note\n(free text)"\n007,1234.5,-2,"a\r\nb"\n7,0.25,,\n',
        "unit_id;y;x;Sales, net, EUR, 2024\n007;1234,5;-2;1,5\n7;0,25;;2,5\n",
        "Résumé\nunit_id,y,x,note\n007,1234.5,-2,café\n7,0.25,,\n".encode("cp1252"),
        "unit_id,y,x\n\n007,1234.5,-2\n,,\n  \n7,0.25,\n,\n\n",
    ],
)
def test_spellings_of_one_table_agree(read, content):
    assert read(content, select="unit_id, y, x") == VALUES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("unit_id;y;x\n1;1.234;2\n", r"'1.234' \(y, data row 1\).*--decimal point"),
        ('unit_id,y,x\n1,"1,234",2\n', "'1,234'.*--decimal comma"),
        ("unit_id;y;x\n1;0,5;0.25\n", "'0,5'.*'0.25'.*two ways"),
        ("unit_id,y,x\n1,2,3\n2,1,234.5,3\n", "line 3 .* header's 3 fields .too many"),
        ('"A\ntitle"\nunit_id,y,x\n1,2,3\n2,1', "line 5 .*missing columns.*'2,1'"),
        ('unit_id,y,x\n1,"2,3\n2,1,1\n', "line 2 .*quotes"),
        ("unit_id,y,x\n1,2,3\nunit_id,x,y\n2,1,1\n", "second header .* another order"),
        ("unit_id,y\n1,2\nunit_id,y,x\n2,1,1\n", "line 3 .*too many"),
        ("Report\nuser,a,b\n1,1,1\n", "among 'user', 'a', 'b'"),
        ("unit_id,y,x\n1,2,3\n2,#DIV/0!,1\n", r"'#DIV/0!' \(y, data row 2\) is not a plain number"),
        ("unit_id,y,x\n1,12%,3\n", "'12%'"),
        ("unit_id,y,x\n1.2E+15,1,1\n", "a spreadsheet has rounded"),
        ("unit_id,y,x\n12.0,1,1\n", "formatted as a number"),
        ("unit_id,y,x,Y\n1,1,1,1\n", "columns 2 and 4"),
        ("user,y,x\n1,1,1\n", "no column 'unit_id' among 'user'.*--column outcomes.unit_id="),
        ("unit_id,y,x\né,1,1\n".encode("latin-1"), "not utf-8.*--encoding"),
        (b"unit_id,y,x\n" + b"1,1,1\n" * 5000 + b"\xe9,1,1\n", "not utf-8"),
        (CLEAN.encode("utf-16"), "not utf-8"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 cut short", "in.csv"),
        ("\n", "empty"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(("decimal", "value"), [("point", 1.234), ("comma", 1234)])
def test_an_option_settles_doubtful_numbers(read, decimal, value):
    assert read("unit_id;y;x\n1;1.234;2\n", select="y", decimal=decimal) == [(value,)]


def test_another_cell_or_the_separator_settles_doubtful_numbers(read):
    assert read("unit_id;y;x\n1;1.234;0,5\n", select="y") == [(1234,)]
    assert read("unit_id,y,x\n1,1.234,2\n", select="y") == [(1.234,)]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "latin-1"])
def test_a_named_encoding_is_used(read, encoding):
    content = "unit_id,y,x\r\né,1,2\r\n".encode(encoding)
    assert read(content, encoding=encoding) == [("é", 1, 2)]


def test_gzip(read):
    assert read(gzip.compress(CLEAN.encode()), name="in.csv.gz") == VALUES


@pytest.mark.parametrize("seed", range(20))
def test_a_damaged_gzip_file_gets_one_line(read, seed):
    draw = random.Random(seed)
    lines = "".join(f"{unit},{draw.random()},1\n" for unit in range(2000))
    packed = bytearray(gzip.compress(f"unit_id,y,x\n{lines}".encode(), compresslevel=seed % 3))
    at = draw.randrange(20, len(packed))
    if seed % 2:
        del packed[at:]
    else:
        packed[at] ^= 1
    with pytest.raises(InputError, match=r"\A[^\n]*gzip file is damaged[^\n]*\Z"):
        read(bytes(packed), name="in.csv.gz")


@pytest.mark.parametrize("seed", range(40))
def test_no_title_line_end_or_join_loses_a_row(read, seed):
    draw = random.Random(seed)
    header = ["experiment_id", "arm_id", "unit_id"]
    rows = [(f"test {unit % 3}", draw.choice(["a,b", 'c"d', "#e"]), unit) for unit in range(60)]
    titles = [["Readouts\nof the second quarter\nall teams", "", ""], ["By", "arm_id"], ["x"], []]
    cut = draw.randrange(len(rows))
    exports = [
        [*draw.choices(titles, k=draw.randrange(4)), header, *rows[:cut], []],
        [*draw.choice([[header], []]), *rows[cut:]],
    ]
    text, separator = io.StringIO(), draw.choice(",;\t|")
    for export, line_end in zip(exports, draw.sample(["\n", "\r\n", "\r"], 2), strict=True):
        text.write(draw.choice(["", "\ufeff"]) if export[0] == header else "")
        quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
        writer.writerows(export)
    assert read(text.getvalue(), "assignments") == rows


def test_an_experiment_has_dates(read):
    content = "experiment_id,Started At,ended_at\na,13/01/2024 09:30,01/02/2024\nb,14/01/2024,\n"
    assert read(content, "experiments", "started_at, ended_at") == [
        (datetime(2024, 1, 13, 9, 30), date(2024, 2, 1)),
        (datetime(2024, 1, 14), None),
    ]


def test_a_fact_table_has_a_number_for_each_metric(read):
    content = "unit_id;occurred_at;Y;x\n1;2024-01-13;0,5;\n"
    assert read(content, "events") == [(1, date(2024, 1, 13), 0.5, None)]


def test_an_event_log_does_not_use_a_column_named_like_a_metric(read):
    content = "unit_id,occurred_at,event,y\n1,2024-01-13,y,top\n"
    assert read(content, "events", "event, y") == [("y", None)]


def test_long_ids_and_boolean_metrics_lose_nothing(read):
    content = "unit_id,y,x\n9007199254740992,TRUE,1\n9007199254740993,false,1\n"
    assert read(content, select="unit_id, y") == [(9007199254740992, 1), (9007199254740993, 0)]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13"],
        ["2024/2/1", "2024/2/13"],
        ["01/02/2024", "13/02/2024"],
        ["2/1/2024", "2/13/2024"],
        ["01.02.2024", "13.02.2024"],
        ["1 Feb 2024", "February 13, 2024"],
        ["2024-02-01 00:00:00", "2024-02-13 00:00:00"],
    ],
)
def test_spellings_of_dates(read, cells):
    assert times(read, cells) == [date(2024, 2, 1), date(2024, 2, 13)]


def test_spellings_of_times(read):
    cells = [
        "2024-02-13 15:04",
        "2024-02-13T15:04:00.000Z",
        "2024-02-13 15:04:00 UTC",
        "2024-02-13T20:34:00+05:30",
        "2024-02-13 10:04:00 -0500",
        "2/13/2024 3:04:00 PM",
        "2024-02-13 3:04 PM",
    ]
    assert times(read, cells) == [datetime(2024, 2, 13, 15, 4)] * len(cells)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024"], "--date-order dmy or --date-order mdy"),
        (["13/02/2024", "02/13/2024"], "two ways"),
        *[
            ([cell], "not a date")
            for cell in ("01-02-24", "45306", "2024-02-30", "2024-06-01 10:00 BST")
        ],
    ],
)
def test_doubtful_dates_are_refused(read, cells, cause):
    with pytest.raises(InputError, match=cause):
        times(read, cells)


def test_an_option_settles_doubtful_dates(read):
    assert times(read, ["01/02/2024"], date_order="mdy") == [date(2024, 1, 2)]


def test_a_total_or_merged_cell_in_summaries_is_refused(read):
    content = "experiment_id,arm_id,metric,n,mean\na,control,y,10,1\n,treated,y,10,2\n"
    with pytest.raises(InputError, match=r"\(experiment_id, data row 2\) is empty"):
        read(content, "summaries")


def test_tags_in_a_condition_get_their_types(read):
    content = "experiment_id,Size,Started On,code,region,live\n1,109,13/01/2024,007,NA,yes\n"
    tags = "size, started_on, code, region, live"
    assert read(content, "experiments", tags, where=tags) == [
        (109, date(2024, 1, 13), "007", "NA", True)
    ]


def test_a_mapped_column_wins_over_a_decoy(read):
    content, columns = "unit_id,user,y,x\n1.2E+15,007,1,2\n", {"outcomes": {"unit_id": "user"}}
    assert read(content, select='"user"', columns=columns) == [("007",)]


@pytest.mark.parametrize("name", ["it's {{ x }}.csv", "in[1].csv", "i*.csv"])
def test_a_path_is_only_a_path(read, tmp_path, name):
    (tmp_path / "in1.csv").write_text("unit_id,y,x\n9,9,9\n")
    assert read(CLEAN, name=name) == VALUES


def test_parquet_is_read_in_place(tmp_path):
    path = tmp_path / "in.parquet"
    duckdb.sql("""select '007' as "Unit ID", 1 as "a ""b\"\"\" """).write_parquet(str(path))
    wanted = wanted_columns("outcomes", {"riv_analyses": [], "riv_columns": {}})
    with duck.connect() as connection:
        load_file(connection, path, "loaded", wanted, Spelling())
        assert connection.sql('select unit_id, "a ""b""" from loaded').fetchall() == [("007", 1)]
        assert connection.sql("from duckdb_tables()").fetchall() == []


def test_the_reader_knows_every_column_that_the_package_does():
    source = (project_folder() / "macros" / "settings" / "inputs.sql").read_text()
    macro = re.search(r"{% macro riv_input_columns.*?endmacro %}", source, re.DOTALL)[0]
    returned = []
    template = jinja2.Environment(extensions=["jinja2.ext.do"]).from_string(macro)
    template.make_module({"return": returned.append}).riv_input_columns()
    for name, roles in returned[0].items():
        spec = INPUTS[name]
        assert roles.keys() <= (spec.required | spec.optional).keys()
        assert not any(roles[column].endswith("?") for column in spec.required)
