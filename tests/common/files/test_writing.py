import csv
import io
import json
import random
import zipfile

import pytest
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from common.files import writing
from common.files.tables import Table
from common.files.writing import TableFormat, TableWriter
from tests.support.build import file

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " \n=1", "＝1", '=HYPERLINK("x")']
PLAIN = ["007", "-1", "-0.5", "12345678901234567", "a=b", "Привет 你好 שלום 😀", 'a,"b"\r\nc', " x "]


def written(kind, values, column="text"):
    writer = TableWriter("cases", [column], [{column: value} for value in values], TableFormat(kind))
    return b"".join(writer), writer.notes


def csv_cells(data):
    return [cell for (cell,) in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))]


def sheets(data):
    book = load_workbook(io.BytesIO(data))
    return {sheet.title: [unescape(cell.value) for (cell,) in sheet.iter_rows()] for sheet in book}


def test_csv_tells_excel_that_it_is_utf8_and_changes_only_formulas():
    data, notes = written("csv", [*FORMULAS, *PLAIN], column="=header")

    assert data.startswith(b"\xef\xbb\xbf")
    assert csv_cells(data) == [
        *("'=header", "'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "'\t'=1", "'\r'=1", "' \n'=1", "'＝1"),
        *('\'=HYPERLINK("x")', *PLAIN),
    ]
    assert notes == [
        "Cells with text that a spreadsheet could run as a formula, now with a ' before it: 10. "
        "JSON Lines has them exactly."
    ]


def test_xlsx_holds_every_text_as_it_is_and_no_formula_or_link():
    texts = [*FORMULAS, *PLAIN, "{=1}", "http://example.org", "<r><t>a & b</r>", "\x07 _x000D_ \uffff"]

    data, notes = written("xlsx", texts)

    assert (sheets(data), notes) == ({"cases": ["text", *texts]}, [])
    xml = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in xml
    assert b"hyperlink" not in xml


@pytest.mark.parametrize(("character", "fits"), [("a", 32_767), ("😀", 16_383)])
def test_a_cell_too_long_for_xlsx_says_so_in_itself_and_in_the_notes(character, fits):
    data, notes = written("xlsx", [character * fits, character * (fits + 1)])

    book = sheets(data)
    _header, whole, cut = book["cases"]
    assert whole == character * fits
    assert cut.endswith(f"{character}… [cut: XLSX cannot hold all {fits + 1} characters]")
    assert len(cut.encode("utf-16-le")) // 2 <= 32_767
    assert book["notes"] == notes
    assert notes[0].startswith("Cells too long for XLSX, each cut and marked at its end: 1.")


def test_rows_that_one_sheet_cannot_hold_go_on_to_the_next(monkeypatch):
    monkeypatch.setattr(writing, "XLSX_SHEET_ROWS", 3)

    data, notes = written("xlsx", "abc")

    assert sheets(data) == {"cases": ["text", "a", "b"], "cases 2": ["text", "c"]}
    assert notes == ["One sheet cannot hold the rows, so they fill 2."]


def test_json_lines_are_exact_and_one_to_a_line_for_any_reader():
    values = [*FORMULAS, *PLAIN, "a\u2028b\u2029c\x85d\x0be", ["x", {"y": 1}], None, True]

    data, notes = written("jsonl", values)

    assert [json.loads(line)["text"] for line in data.decode().splitlines()] == values
    assert "Привет".encode() in data
    assert notes == []


def test_a_spreadsheet_has_lists_as_json_and_says_so():
    data, notes = written("csv", [["é", "b"], True, 0.5])

    assert csv_cells(data) == ["text", '["é", "b"]', "true", "0.5"]
    assert "written as JSON text" in notes[0]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_the_first_bytes_come_before_most_rows_are_read(kind):
    rows = iter([{"text": "a"}] * 1000)
    pieces = iter(TableWriter("cases", ["text"], rows, TableFormat(kind)))

    assert b"a" in next(pieces) + next(pieces)
    assert len(list(rows)) >= 800


def exported(kind, texts):
    rows = [{"id": first, "answer": second} for first, second in zip(texts, reversed(texts), strict=True)]
    return rows, b"".join(TableWriter("cases", ["id", "answer"], rows, TableFormat(kind)))


def read_back(data):
    return [row.values for row in Table(file(data, "t.csv"), required=["id", "answer"])]


def jumbles(pieces):
    draw = random.Random(19)
    return ["".join(draw.choices(pieces, k=draw.randint(0, 6))) + draw.choice("1a") for _each in range(1500)]


RISKY = ["x;=1+1;y", "x\t=1+1", "a list:\n- one", 'x;"=1', "-1", "'=1", "'-1", *jumbles("=+-@;;\t\r\n\"', 1")]


@pytest.mark.parametrize("separator", [";", "\t"])
def test_no_formula_starts_where_excel_splits_a_row_elsewhere(separator):
    _rows, data = exported("csv", RISKY)

    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        lines = io.StringIO(data.decode("utf-8-sig"), newline="")
        cells = [cell for row in csv.reader(lines, delimiter=separator, quoting=quoting) for cell in row]
        assert len(cells) > len(RISKY)
        assert [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@"))] == []


def test_an_exported_csv_imports_back_to_the_same_text():
    rows, data = exported("csv", RISKY)

    assert read_back(data) == rows


@pytest.mark.parametrize("header", ["id,answer", '"id","answer"'])
def test_the_apostrophes_in_another_programs_csv_are_its_text(header):
    data = f"\ufeff{header}\r\n'=1,'red;'+more\r\n".encode()

    assert read_back(data) == [{"id": "'=1", "answer": "'red;'+more"}]


def test_an_exported_workbook_imports_back_to_the_same_text():
    pieces = ["_x0020", "_x005F", "_", "x005F_", "x0041", "\r", "\x0b", "\n", " ", "&", "=", "😀"]
    rows, data = exported("xlsx", ["First_x0020_Name", *jumbles(pieces)])

    assert read_back(data) == rows
