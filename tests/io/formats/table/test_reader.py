"""A table as people really save it gives the same numbers as a clean one."""

import numpy as np
import pytest

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import AmbiguousInput, LoadOptions
from bss_gui.io.formats.table import reader
from bss_gui.io.formats.table.records import read_records

VALUES = (np.random.default_rng(0).normal(size=(3, 30)) * [[1], [30], [3000]]).round(2)
TIMES = 2 + np.arange(30) / 250
NAMES = ("Fp1", "left arm", "Ré")


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return reader.read(path, LoadOptions(**options))

    return read_text


def body(delimiter=",", first=None, form="{:.2f}", values=VALUES):
    first = [f"{time:.3f}" for time in TIMES] if first is None else first
    rows = [[*first[i : i + 1], *map(form.format, row)] for i, row in enumerate(values.T)]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def table(delimiter=",", title="time", **details):
    return delimiter.join([title, *NAMES]) + "\n" + body(delimiter, **details)


def with_commas(text):
    return text.translate(str.maketrans(".,", ",."))


def quoted(text, delimiter):
    return "".join('"' + '","'.join(line.split(delimiter)) + '"\n' for line in text.splitlines())


SAME = {
    "clean": table(),
    "tabs": table("\t"),
    "bars": table("|"),
    "spaces after commas": table(", "),
    "aligned": table("   ", form="{:10.2f}"),
    "aligned with tabs": table("\t").replace("\t-", "\t\t-"),
    "decimal commas": with_commas(table(";")),
    "aligned decimal commas": with_commas(table("   ")),
    "quoted decimal commas": quoted(with_commas(table(";")), ";"),
    "thousands": table("\t", form="{:,.2f}"),
    "thousands with points": with_commas(table(";", form="{:,.2f}")),
    "thousands with spaces": table(";", form="{:,.2f}").replace(",", "\u00a0"),
    "Fortran exponents": table().partition("\n")[0] + "\n" + body(form="{:.7E}").replace("E", "D"),
    "true minus signs": table().replace("-", "−"),
    "title": "Recording 7,,,\nDate,2020-01-01,,\nRate,250,,\n,,,\n" + table(),
    "Excel's hint": "sep=;\n" + table(";"),
    "comments": "# made by a script, 2020\n# " + table() + "# end\n",
    "units row": table().replace("\n", "\ns,mV,mV,(counts)\n", 1),
    "blank rows": table().replace("\n", "\n\n,,,\n"),
    "trailing commas": table().replace("\n", ",\n"),
    "empty first column": "," + table().replace("\n", "\n,"),
    "repeated header": table().replace("\n2.040", "\ntime,Fp1,left arm,Ré\n2.040"),
    "footer": table() + "\nMean,1,2,3\nExported today\n",
    "CRLF": table().replace("\n", "\r\n"),
    "bare CR": table().replace("\n", "\r"),
    "BOM": "\ufeff" + table(),
    "UTF-16": table("\t").encode("utf-16"),
    "Windows": table().encode("cp1252"),
    "milliseconds": table(title="Time [ms]", first=list(TIMES * 1000)),
    "unit in the name": table(title="t_ms", first=list(TIMES * 1000)),
    "row numbers": table(title=",time", first=[f"{i},{time}" for i, time in enumerate(TIMES)]),
    "text column": table(title="state,time", first=[f"at rest,{time}" for time in TIMES]),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_the_same_numbers_however_saved(read, text):
    data = read(text)
    np.testing.assert_array_equal(data.values, VALUES)
    assert data.channel_names == NAMES
    assert (data.sample_rate, data.start_time) == (250, 2)
    assert not data.origin.choices


def test_units_come_from_a_row_or_from_the_names(read):
    assert read(SAME["units row"]).channel_units == ("mV", "mV", "counts")
    data = read("a (mV),b [µV],c (left)\n" + body(first=[]))
    assert (data.channel_names, data.channel_units) == (("a", "b", "c (left)"), ("mV", "µV", ""))


@pytest.mark.parametrize("header", ["", "0,1,2\n", "a,b,c\n"])
def test_no_row_or_channel_is_lost_without_a_time_column(read, header):
    data = read(header + body(first=[]))
    np.testing.assert_array_equal(data.values, VALUES)
    assert data.sample_rate is None


@pytest.mark.parametrize("header", [",0,1,2\n", "nm,0.5,1,2\n", '"a","b","c"\n'])
def test_headers_of_numbers_or_above_row_names(read, header):
    np.testing.assert_array_equal(read(header + body(first=range(1, 31))).values, VALUES)


CLOCKS = {
    "no header": body(),
    "rounded": table(first=[f"{time + 0.0004 * (i % 3 == 1):.4f}" for i, time in enumerate(TIMES)]),
    "one missing": table(first=["", *TIMES[1:]]),
    "ISO": table(first=[f"2020-01-01 10:00:0{time:.3f}" for time in TIMES]),
    "over midnight": table(
        first=[
            f"23:59:{59.96 + t:.3f}" if t < 0.039 else f"0:00:0{abs(t - 0.04):.3f}"
            for t in TIMES - 2
        ]
    ),
    "local date": with_commas(table(";", first=[f"1,2,2020 10:00:0{time:.3f}" for time in TIMES])),
    "Unix milliseconds": table(title="timestamp", first=range(1_700_000_000_000, 2 * 10**12, 4)),
}


@pytest.mark.parametrize("text", CLOCKS.values(), ids=CLOCKS)
def test_time_gives_the_rate(read, text):
    data = read(text)
    np.testing.assert_array_equal(data.values, VALUES)
    assert data.sample_rate == 250


NO_RATE = {
    "uneven": (table(first=list(TIMES**9)), "not evenly spaced"),
    "a lost sample": (table(first=[*TIMES[:15], *TIMES[15:] + 0.004]), "not evenly spaced"),
    "wavelength": (table(title="Wavelength (nm)", first=range(400, 460, 2)), "400 to 458 nm"),
    "unnamed wavelength": (body(first=range(400, 460, 2)), "400 to 458"),
    "falling wavenumber": (body(first=range(4000, 0, -4)), "4000 to 3884"),
    "row numbers": (body(first=range(30)), "0 to 29"),
}


@pytest.mark.parametrize(("text", "note"), NO_RATE.values(), ids=NO_RATE)
def test_other_axes_are_neither_channels_nor_a_rate(read, text, note):
    data = read(text)
    np.testing.assert_array_equal(data.values, VALUES)
    assert data.sample_rate is None
    assert note in " ".join(data.origin.notes)


def test_a_doubtful_first_column_is_offered_and_can_be_settled(read):
    text = body(first=list(TIMES**9))
    assert read(text).origin.choices[0].option == "first_column"
    assert read(text, first_column="channel").n_channels == 4
    assert read(body(first=range(30)), first_column="time").sample_rate == 1
    assert read(table(title="T", first=list(VALUES[0]))).n_channels == 4


def test_a_wide_table_has_its_channels_in_rows(read):
    np.testing.assert_array_equal(read(body(first=[], values=VALUES.T)).values, VALUES)
    data = read(body(first=["time", *NAMES], values=np.c_[TIMES, VALUES.T], form="{}"))
    np.testing.assert_array_equal(data.values, VALUES)
    assert (data.channel_names, data.sample_rate) == (NAMES, 250)
    nearly_square = body(first=[], values=VALUES[:, :5].T)
    assert read(nearly_square).origin.choices[0].chosen == 0
    np.testing.assert_array_equal(read(nearly_square, channel_axis=1).values, VALUES[:, :5].T)


@pytest.mark.parametrize("convert", [str, with_commas])
def test_a_single_column(read, convert):
    data = read("level\n" + convert(body(first=[], values=VALUES[:1])))
    np.testing.assert_array_equal(data.values, VALUES[:1])
    assert data.channel_names == ("level",)


def test_thousands_or_decimals_is_asked(read):
    text = "a\tb\n1,234\t17\n987\t2,500\n12\t5\n"
    with pytest.raises(AmbiguousInput, match=r"1,234.*--decimal-mark"):
        read(text)
    assert read(text, decimal_mark="point").values[0, 0] == 1234
    assert read(text, decimal_mark="comma").values[0, 0] == 1.234


@pytest.mark.parametrize("row", [0, 7, 29])
@pytest.mark.parametrize("cell", ["", "NA", "NaN", "#DIV/0!"])
def test_missing_values_stay_in_their_place(read, row, cell):
    cells = VALUES.astype(object)
    cells[0, row] = cell
    expected = VALUES.copy()
    expected[0, row] = np.nan
    np.testing.assert_array_equal(read(body(first=[], form="{}", values=cells)).values, expected)


@pytest.mark.parametrize("line", [2, 9])
@pytest.mark.parametrize(("row", "fault"), [("oops,1,2,3", "'oops'"), ("1,2,3", "3 cells")])
def test_a_faulty_line_is_named(read, line, row, fault):
    lines = table().splitlines()
    lines[line - 1] = row
    with pytest.raises(BssError, match=f"Line {line} of table.csv has {fault}"):
        read("\n".join(lines))


def test_a_last_line_that_is_cut_short_is_left_out_and_reported(read):
    data = read(table()[:-14])
    np.testing.assert_array_equal(data.values, VALUES[:, :-1])
    assert "line 31" in data.origin.notes[0]


@pytest.mark.parametrize("text", ["", "a,b\n", "Some words.\nMore words.", bytes(range(256)) * 4])
def test_what_is_no_table_is_refused(read, text):
    with pytest.raises(BssError, match=r"table\.csv"):
        read(text)


def test_long_tables_are_whole_and_their_lines_are_counted(read, rng):
    values = rng.integers(-(10**6), 10**6, (3, 40_000)) / 100
    lines = body(first=[], values=values).splitlines()
    lines.insert(30_000, ",,")
    np.testing.assert_array_equal(read("\n".join(lines)).values, values)
    lines[35_000] = "1,x,3"
    with pytest.raises(BssError, match="Line 35,001"):
        read("\n".join(lines))


def test_corrupted_tables_give_data_or_a_message(read, rng):
    texts = [text for text in (SAME | CLOCKS).values() if isinstance(text, str)]
    refused = 0
    for _ in range(rounds := 250):
        characters = list(texts[rng.integers(len(texts))][: rng.integers(1, 400)])
        for place in rng.integers(len(characters), size=rng.integers(4)):
            characters[place] = ',;\t \n"#.-e:0x\0²'[rng.integers(15)]
        try:
            assert read("".join(characters)).is_signal
        except BssError:
            refused += 1
    assert 0 < refused < rounds


@pytest.mark.real_data
def test_foetal_ecg(real_data):
    path = real_data / "foetal_ecg" / "foetal_ecg_2500.dat"
    data = reader.read(path, LoadOptions())
    np.testing.assert_array_equal(data.values, np.loadtxt(path)[:, 1:].T)
    assert data.sample_rate == 500


@pytest.mark.parametrize(
    ("head", "row"),
    [(",time,0,1\n", "{i},{t},{a},{b}\n"), ("; Sample Rate 50\n; Channels 2\n", " {t} {a} {b}\n")],
)
def test_tables_from_pandas_and_sox(tmp_path, rng, head, row):
    values = rng.random((2, 30))
    rows = [row.format(i=i, t=i / 50, a=a, b=b) for i, (a, b) in enumerate(values.T)]
    (tmp_path / "a.txt").write_text(head + "".join(rows))
    data = reader.read(tmp_path / "a.txt", LoadOptions())
    np.testing.assert_array_equal(data.values, values)
    assert data.sample_rate == 50


@pytest.mark.parametrize(
    ("units", "rate"),
    [
        ("s,microvolts,HU", 10),
        ("(ms),,", 10_000),
        ("Seconds,cmH2O,widgets", 10),
        ("min,g/l,g/l", 1 / 6),
    ],
)
def test_a_row_of_units_never_replaces_the_names(tmp_path, units, rate):
    rows = "".join(f"{i / 10},{i * i % 7},{i * i % 5}\n" for i in range(30))
    (tmp_path / "a.csv").write_text(f"Time,Left,Right\n{units}\n{rows}")
    data = bss_gui.load(tmp_path / "a.csv")
    assert (data.channel_names, data.sample_rate) == (("Left", "Right"), pytest.approx(rate))


@pytest.mark.parametrize(
    ("header", "unit"), [("Plasma \uff08uM\uff09", "uM"), ("Plasma (UMOL/L)", "UMOL/L")]
)
def test_a_unit_is_split_from_its_name_however_it_is_typed(tmp_path, header, unit):
    (tmp_path / "a.csv").write_text(f"Time,{header}\n0,5\n2,9\n4,3\n", encoding="utf-8")
    data = bss_gui.load(tmp_path / "a.csv")
    assert (data.channel_names, data.channel_units) == (("Plasma",), (unit,))


@pytest.mark.parametrize("padding", range(3))
def test_a_long_table_with_typographic_minus_signs(tmp_path, padding):
    path = tmp_path / "a.csv"
    path.write_text("a" * padding + "x,y\n" + "−1,−2\n" * 10_000, encoding="utf-8")
    assert bss_gui.load(path).values.mean(axis=1).tolist() == [-1, -2]


def test_a_short_table_in_utf_8_is_not_taken_for_another_encoding(tmp_path):
    (path := tmp_path / "a.tsv").write_text("name\tx\nFp1\t−29.4\nCz\t−9.17\n", encoding="utf-8")
    assert read_records(path, ["name"])[0][1]["x"] == "−29.4"
