"""Other programs' formats, as people really save and send them."""

import gzip
import io
import struct

import pandas as pd
import pytest

from ensembles import InputError
from tests.app.reading.cases.files import parquet, zipped

FRAME = pd.DataFrame({"x": [0, 1.5, None], "kind": ["a", "é", "a"]})
VALUES = {"x": [0, 1.5, None], "kind": ["a", "é", "a"]}


@pytest.mark.parametrize(
    "members",
    [
        {"train.csv": FRAME.to_csv(index=False), "__MACOSX/._train.csv": "\0"},
        {"data/": "", "data/table.parquet": parquet(FRAME), "README.txt": "Notes"},
    ],
)
def test_a_zip_archive_of_one_table_is_read(read, members):
    assert read(zipped(**members)).values == VALUES
    with pytest.raises(InputError, match=r"'test\.csv'\. Send one table"):
        read(zipped(**members, **{"test.csv": "x\n1\n"}))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_files_are_read_with_their_labels(read, version):
    file = io.BytesIO()
    FRAME.astype({"kind": "category"}).to_stata(file, write_index=False, version=version)
    assert read(file.getvalue()).values == VALUES
    with pytest.raises(InputError, match="Stata file cannot be read"):
        read(file.getvalue()[:150])


def sas_transport():
    """`FRAME` in version 5 of the format: records of 80 bytes, and numbers as IBM's floats."""

    def header(name, numbers="0" * 30):
        return f"HEADER RECORD*******{name:8}HEADER RECORD!!!!!!!{numbers}  ".encode()

    def padded(data):
        return data + b" " * (-len(data) % 80)

    def variable(kind, number, name):
        return struct.pack(">hhhh8s68xi52x", kind, 0, 8, number, name.ljust(8), 8 * (number - 1))

    date = b"01JAN24:00:00:00"
    system = b"9.4     Linux   " + b" " * 24 + date + padded(date)
    numbers = [bytes(8), b"\x41\x18" + bytes(6), b"." + bytes(7)]
    rows = b"".join(x + kind.encode("cp1252").ljust(8) for x, kind in zip(numbers, FRAME.kind, strict=True))
    return b"".join(
        [
            header("LIBRARY") + b"SAS     SAS     SASLIB  " + system,
            header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR"),
            b"SAS     TABLE   SASDATA " + system,
            header("NAMESTR", "0000000002" + "0" * 20)
            + padded(variable(1, 1, b"x") + variable(2, 2, b"kind")),
            header("OBS") + padded(rows),
        ]
    )


def test_sas_files_are_read(read):
    assert read(sas_transport()).values == VALUES
    with pytest.raises(InputError, match="SAS file cannot be read"):
        read(bytes(12) + b"\xc2\xea\x81\x60" + bytes(400))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("@relation demo\n@attribute x numeric\n@data\n1\n", "ARFF"),
        ("% Title: iris, plants\n\n@RELATION iris\n@ATTRIBUTE x REAL\n@DATA\n1\n", "ARFF"),
        ("-1 1:0.0 3:0.55\n+1 1:0.025 3:0.65\n", "LIBSVM"),
        ("2.5 qid:1 4:1e-3\n0 qid:1 2:1 9:4\n", "LIBSVM"),
        (b"$FL2@(#) IBM SPSS STATISTICS" + bytes(100), "SPSS"),
        (b"$FL3@(#) SPSS DATA FILE" + bytes(100), "SPSS"),
        (gzip.compress(b"X\n\0\0\0\x03" + bytes(100)), "R data"),
        (zipped(mimetype="spreadsheet", **{"content.xml": ""}), "OpenDocument"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_other_formats_are_refused_by_name(read, content, name):
    with pytest.raises(InputError, match=f"{name}.* Save .* CSV"):
        read(content)
