"""CSV files as instruments write them: no row is lost in silence, and all advice works."""

import re

import numpy as np
import pytest

NAN = float("nan")
INF = float("inf")
KEYS = "".join(f"Key_{letter}\t{number}\n" for number, letter in enumerate("abcdefghijkl"))
LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2024/05/06\n"
    "***End_of_Header***\t\n\t\nChannels\t2\t\t\nSamples\t2\t2\t\nY_Unit_Label\tNewton\tVolts\t\n"
    "X0\t0,0E+0\t0,0E+0\t\nDelta_X\t0,5\t0,5\t\n***End_of_Header***\t\t\t\n"
    "X_Value\tForce\tVoltage\tComment\n"
)
TEKTRONIX = "Model,X1\nRate,10\n\nWaveform,ANALOG,\nLabel,,\nTIME,CH1,CH2\n0,1,2\n1,3,4\n"
RIGOL = "X,CH1,Start,Increment,\nSequence,Volt,-1.0e-03,2.0e-06,\n0,1.5e-01,\n1,2.5e-01,\n"
TWO_TABLES = "t,v\n0,4.5\n1,5.5\nt,v,w\n2,7.5,1\n3,8.5,2\n4,9.5,2\n"


@pytest.fixture
def read(command):
    """Gives the values in C order, or None if the file is refused, and what was said."""
    command.pipeline('"f64"')

    def read(text, suffix="", *flags, status=0, piped=False):
        data = text if isinstance(text, bytes) else text.encode()
        (command.folder / "x.csv").write_bytes(data)
        flags = (f"--in=x={'-' if piped else 'x.csv'}{suffix}", "--out=y=y.npy", *flags)
        done = command.run(*flags, input=data if piped else b"", text=False, status=status)
        return np.load("y.npy").ravel().tolist() if status == 0 else None, done.stderr.decode()

    return read


def settings_in(message):
    return re.findall(r"(?<= )(?::[a-z]+=\w+)+", message)


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        (KEYS + "X_Value\tForce\tComment\n0.0\t1.25\n0.5\t2.5\n", "Force", [1.25, 2.5]),
        (LABVIEW + "0,0\t1,25\t3\n0,5\t2,5\t4\n", "Force", [1.25, 2.5]),
        (LABVIEW + "0,0\t1,25\t3\tfirst try\n0,5\t2,5\t4\n", "Voltage", [3, 4]),
        (KEYS.replace("\t", ",") + "t\tv\n0\t1\n", "v", [1]),
        ('"p" "q"\n"1" 10 0.5\n"2" 20 0.75\n', "p", [10, 20]),
        ('"p","q"\n"Mazda RX4",10,0.5\n"Fiat",20,0.75\n', "q", [0.5, 0.75]),
        ('"p" "q"\n"Mazda RX4" 10 0.5\n"Fiat" 20 0.75\n', "p", [10, 20]),
        ('"n" "p"\n"1" "a b" 10\n"2" "c" 20\n', "p", [10, 20]),
        ("x-axis,1,2\nsecond,Volt,Volt\n-1E-03,+2.5E-01,+1\n0,+5E-01,+2\n", "1", [0.25, 0.5]),
        (TEKTRONIX, "CH1", [1, 3]),
        ("Channel,CH2\nUnits,V\nTIME,CH1,CH2\n0,1,2\n", "CH2", [2]),
        ("s,t\nm,s\n1,2\n", "s", [1]),
        ("id,t,v\nx,V,mV\n10:00,1,2\n", "v", [2]),
        ("# t v\n# s V\n#\n0 1\n1 2\n", "t", [0, 1]),
        ("% Model: a\n% x y\n0 1\n1 2\n", "y", [1, 2]),
        ("t,v\n0,1\n" + "\0" * 8 + "1,2\n", "v", [1, 2]),
        ("t,v\r\n0,1" + "\0" * 512 + "\r\n1,2\r\n" + "\0" * 64, "v", [1, 2]),
        ("t,v\n0,1\n,\n,\n", "v", [1]),
        ("n,v,w\n[-],[1],(1/s)\na,1,2\n", "v", [1]),
        ("t,v\ns,---\n0,1\n", "v", [1]),
        ("2024-05-06 12:00\nt,v\n0,1\n", "v", [1]),
    ],
)
def test_a_named_column_needs_no_setting(read, text, column, values):
    assert read(text, f":{column}") == (values, "")
    assert read(text, f":{column}", piped=True) == (values, "")


@pytest.mark.parametrize("mark", ".,")
def test_special_values_as_windows_prints_them(read, mark):
    cells = {"-1.#IND": NAN, "1.#QNAN0": NAN, "-1.#IND00e+000": NAN, "1.#SNAN": NAN, "1.#QO": NAN}
    cells |= {"-nan(ind)": NAN, "1.#INF": INF, "-1.#INF00": -INF, "1.#IO": INF, "2.5": 2.5}
    text = "t;v\n" + "".join(f"0;{cell}\n" for cell in cells).replace(".", mark)
    values, said = read(text)
    np.testing.assert_array_equal(values[1::2], list(cells.values()))
    assert said == ""
    assert "-1.#IO" in read("v\n1\n-1.#IO\n", status=2)[1]  # either NaN or infinite


@pytest.mark.parametrize(
    ("text", "suffix", "values", "place", "advised"),
    [
        (RIGOL, ":CH1", [0.15, 0.25], "line 2", None),
        ("a,b\n1.5,2\n,\n2.5,3\n", ":a", [1.5, 2.5], "x.csv:4:", None),
        ('a;b\n"";""\n1;2\n', ":a", [1], "x.csv:3:", None),
        ("\t\n1\t2\n3\t4\n", "", [1, 2, 3, 4], "x.csv:2:", None),
        ("a\n\n1\n2\n", "", [1, 2], "x.csv:3:", None),
        (TWO_TABLES, ":w", [1, 2, 2], "line 2", None),
        (TWO_TABLES, "", [2, 7.5, 1, 3, 8.5, 2, 4, 9.5, 2], "line 2", None),
        ("1,2\n3,4\na,b\n5,6\n", ":a", [5], "line 1", None),
        ("n,v\na,1\nn,v,w\nb,2,3\nc,4,5\n", ":v", [2, 4], "line 2", None),
        ("n,v\na,1\nn,v,w\nb,2,3\nc,4,5\n", ":w", [3, 5], "line 2", None),
        ("t;v\n1;2\nt,v\n5,6\n7,8\n9,9\n", ":v", [6, 8, 9], "line 2", None),
        ("10:00\t2\nt,v\n5,6\n7,8\n", "", [5, 6, 7, 8], "line 1", None),
        ("n,v,w\na,(1.5),(2)\nb,2,3\nc,4,5\n", ":v", [2, 4], "line 2", None),
        ("n,v\na,---\nb,2\nc,4\n", ":v", [2, 4], "line 2", None),
        ("Run 7\n\na,b\nER,ER\n1,2\n", ":a", [1], "line 4", None),
        ("Run 7\n\na,b\n-,-\n1,2\n", ":a", [1], "line 4", [[NAN, 1]]),
        ("land,2020,2021\nDE,1,2\nFR,3,4\n", ":2021", [2, 4], "line 1", None),
        ("p\tq\ng\t10\t0.5\nh\t20\t0.75\n", ":q", [0.5, 0.75], "line 1", [[10, 20]]),
        ('"t","v"\n"10:00",1,2\n', ":v", [2], "line 1", [[1]]),
        ("t,v\n0,1\n1,2\nTotal,3\n", "", [0, 1, 1, 2], "x.csv:4:", None),
        ("n,v\na,1\nMean,2\nTotal,3\n", ":v", [1, 2], "x.csv:3:", [[1], [1, 2, 3]]),
        ("volts\n1,5\n2\n", "", [1.5, 2], "decimal comma", None),
        ("t;v\n0.5;21,503\n", ":v", [21503], "thousands", [[21503], [21.503]]),
        (
            "7,8,9\n.5,1,2\n",
            "",
            [7, 8, 9, 0.5, 1, 2],
            "line 1",
            [[0.5, 1, 2], [7, 8, 9, 0.5, 1, 2]],
        ),
    ],
)
def test_a_warning_names_its_place_and_its_advice_works(read, text, suffix, values, place, advised):
    """With no `advised` values, a setting only confirms the reading, and so ends the warning."""
    found, said = read(text, suffix)
    assert found == values
    assert place in said
    followed = [read(text, suffix + settings) for settings in settings_in(said)]
    if advised is None:
        assert followed == [(values, "")] * len(followed)
    else:
        np.testing.assert_equal([each for each, _ in followed], advised)


@pytest.mark.parametrize(
    ("text", "suffix", "advised"),
    [
        (TWO_TABLES, ":v", [[7.5, 8.5, 9.5], [4.5, 5.5]]),
        ("a,b\n1,2\na,b\n3,4\n", ":a", [[3], [1]]),
        ("Run\n\nnm,400\n1,2\n3,4\n", "", [[1, 2, 3, 4], [1, 2, 3, 4]]),
        ("Run\n\nv\nvolts\n1\n", ":v", [[1]]),
        ("t v note\n0 1\n2 3\n", ":v", [[1, 3]]),
        ("a,b\n1,2\n3,4\nEnd of data\n", ":b", [[2, 4]]),
        ("a,b\n1,2\n3,4\n5,6\nEnd\nof\ndata\n", ":b:footer=1", [[2, 4, 6]]),
        ("a;b\n1,234;5\n", ":a", [[1234], [1.234]]),
        ("a;b\n1,234;5\n1,234;6\nEnd\n", ":a", [[1234, 1234], [1.234, 1.234]]),
        ("400,500\n1,2\n3,4\n", ":500", [[2, 4]]),
        (RIGOL, "", [[0, 0.15, 1, 0.25], [-0.001, 2e-6]]),
        ("n,v\na,(1.5)\nb,2\nc,4\n", ":v", [[2, 4]]),
        ("v\n(null)\n2\n4\n", ":v", [[2, 4]]),
        pytest.param(KEYS * 50 + "t,v,w\n0,1,2\n", ":v", [[1]], id="600 keys"),
        pytest.param("Some text\n" * 600 + "t;v\n0;1\n", ":v", [[1]], id="600 titles"),
        ("a;b\n1.5;2\n1,5;4\n", ":a", []),
        ("a,b\n1,2\n3,oops\n5,6\n", ":b", []),
        ("a\n1\noops\n3\n", "", []),
    ],
)
def test_the_advice_of_an_error_works(read, text, suffix, advised):
    said = read(text, suffix, status=2)[1]
    assert said.replace("x.csv", "-") == read(text, suffix, status=2, piped=True)[1]
    assert [read(text, suffix + settings)[0] for settings in settings_in(said)] == advised


def test_advice_sets_nothing_twice(read):
    assert settings_in(read("t,v\n0,ERR\n1,OVL\n2,3.5\n3,4.5\n", ":v", status=2)[1]) == [
        ":header=3"
    ]


def test_skipping_every_line_is_not_called_an_empty_file(read):
    assert "no row is left after skip=9" in read("t,v\n0,1\n", ":skip=9", status=2)[1]


def test_ten_thousand_columns_each_by_name(read, command):
    names = [f"c{column}" for column in range(10_000)]
    text = f"{','.join(names)}\n{','.join(name[1:] for name in names)}\n"
    backwards = ",".join(reversed(names))
    assert read(text, ":" + backwards.upper()) == (list(range(9999, -1, -1)), "")
    copied = command.run("--in=x=x.csv:c7", f"--out=y,{backwards}=-").stdout
    assert copied == f"y,{backwards}\n7,{backwards.replace('c', '')}\n"


def test_a_long_file_says_the_same_when_it_is_read_in_chunks(read):
    rows = [f"{row},{row}.5,{'x' * 100}\n" for row in range(12_000)]
    values = [row + 0.5 for row in range(12_000)]
    text = "".join(["9,9\nt,v,note\n,,\n", *rows[:9000], ",,\n", *rows[9000:]])
    found, said = read(text, ":v", "--memory=100K")
    assert (found, said) == read(text, ":v")
    assert found == values
    assert "line 1" in said and "x.csv:4: the empty row above" in said and "1 more" in said

    text += "t,v\n0,1\n"
    said = read(text, ":v", "--memory=100K", status=2)[1]
    assert said == read(text, ":v", status=2)[1]
    followed = [read(text, ":v" + each, "--memory=100K")[0] for each in settings_in(said)]
    assert followed == [[1], values]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("温度", "shift_jis"), ("ток", "cp1251"), ("µ", "utf-32"), ("é", "cp850")],
)
def test_an_encoding_can_be_named(read, name, encoding):
    data = f"t,{name}\r\n0,1.5\r\n".encode(encoding)
    assert read(data, f":{name}:encoding={encoding}") == ([1.5], "")


def test_a_named_encoding_is_read_in_chunks(read):
    data = ("ток,note\n" + f"1.5,{'я' * 100}\n" * 12_000).encode("koi8-r")
    assert read(data, ":ток:encoding=koi8-r", "--memory=50K") == ([1.5] * 12_000, "")


def test_a_wrong_encoding_is_refused(read):
    assert 'not "utf-8" text' in read(b"\xe9\n1\n", ":encoding=utf-8", status=2)[1]
    for name in ("klingon", "", "utf-8//ignore"):
        assert "there is no encoding" in read("1\n", f":encoding={name}", status=2)[1]
