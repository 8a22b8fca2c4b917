"""A workbook gives the same rows as the CSV that it shows."""

import io
import zipfile
from datetime import date

import openpyxl
import pytest
import xlsxwriter

from tests.labeling.test_tables import LOOKALIKES, ROWS, problems, table, values

GRID = [["id", "answer"], [1, ROWS[0]["answer"]], [2, "no"]]


def workbook(**sheets):
    """A cell may be a pair of a value and its number format, and a sheet a function that writes it."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if callable(rows):
                rows(sheet)
                continue
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    value, shown = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(number, column, value, book.add_format({"num_format": shown}))
    return stream.getvalue()


def rewritten(data, change):
    """With the first sheet's XML as another program might have written it."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith("sheet1.xml") else old.read(name))
    return stream.getvalue()


def answers(data):
    return [row["answer"] for row in values(data, "t.xlsx")]


@pytest.mark.parametrize(
    "data",
    [
        workbook(Plain=GRID),
        workbook(Titled=[["Answers", "March"], [], [" ID", "Answer "], [], GRID[1], ["", ""], GRID[2]]),
        workbook(Notes=[["Read me", "first"]], Answers=GRID, Empty=[]),
        rewritten(workbook(Sized=GRID), lambda xml: xml.replace(b'ref="A1:B3"', b'ref="A1:A1"')),
    ],
    ids=["plain", "a title and gaps", "among other sheets", "a wrong size"],
)
def test_every_form_gives_the_same_rows(data):
    assert values(data, "named.csv") == ROWS


def test_text_is_never_a_number_or_missing():
    texts = [*LOOKALIKES, "a\r\nb\x0b", " padded ", "x" * 32_000]

    assert answers(workbook(S=[["answer"], *([text] for text in texts)])) == texts


def test_a_number_is_what_its_cell_shows_but_never_rounded():
    shown = {
        "007": (7, "000"),
        "3.10": (3.1, "0.00"),
        "0.4999": (0.4999, "0.00"),
        "0.3": 0.1 + 0.2,
        "0.00001": 1e-5,
        "12.5%": (0.125, "0%"),
        "2024-03-01": (date(2024, 3, 1), "dd/mm/yyyy"),
        "TRUE": True,
        "123456789012345": 123456789012345,
    }

    assert answers(workbook(S=[["answer"], *([cell] for cell in shown.values())])) == list(shown)


def test_a_long_id_is_kept_or_else_its_rounding_is_mentioned():
    def with_id(digits):
        read = table(
            rewritten(workbook(S=GRID), lambda xml: xml.replace(b'"A3" s="1"><v>2', b'"A3"><v>' + digits))
        )
        return [row.values["id"] for row in read][1], read.notes

    assert with_id(b"12345678901234567") == ("12345678901234567", [])
    rounded, (note,) = with_id(b"1.23456789012345E+16")
    assert rounded == "12345678901234500"
    assert "rounded to 15 digits: 1" in note


def test_a_formula_gives_its_saved_result_or_else_itself():
    def worked(sheet):
        sheet.write_column(0, 0, ["answer", "plain"])
        sheet.write_formula(2, 0, '=IF(1,"Yes","No")', None, "Yes")

    unworked, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["answer"], ["=1+1"]):
        unworked.active.append(row)
    unworked.save(stream)

    assert answers(workbook(S=worked)) == ["plain", "Yes"]
    assert answers(stream.getvalue()) == ["=1+1"]


def test_a_header_two_rows_high_gives_each_column_its_lowest_name():
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "answer", "Raters"], [None, None, "Ann", "Bob"], ["1", "So.", "y", "n"]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "C1:D1"):
        book.active.merge_cells(cells)
    book.save(data)

    assert [(row.text("answer"), row.others) for row in table(data.getvalue())] == [
        ("So.", {"Ann": "y", "Bob": "n"})
    ]


def test_a_cell_merged_over_rows_is_in_each():
    def merged(sheet):
        sheet.merge_range("A2:A3", "Why?")
        sheet.write_row(0, 0, ["input", "answer"])
        sheet.write_column(1, 1, ["a", "b", "c"])

    assert [row["input"] for row in values(workbook(S=merged))] == ["Why?", "Why?", ""]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (workbook(S=[*GRID, [3, "a", "b"]]), "t.xlsx, row 4: The row has 3 columns, and the header has 2."),
        (workbook(March=GRID, April=GRID), "the sheets 'March', 'April' have the same columns"),
        (workbook(S=[]), "the file is empty"),
        (workbook(S=GRID)[:-40], "this is not a readable XLSX workbook"),
        (rewritten(workbook(S=GRID), lambda xml: xml[:-200]), "this is not a readable XLSX workbook"),
        (rewritten(workbook(S=GRID), lambda xml: xml + b" " * 2**25), "the workbook unpacks to 32 MB"),
        (
            rewritten(
                workbook(S=GRID),
                lambda xml: xml.replace(b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet'),
            ),
            "this is not a readable XLSX workbook",
        ),
    ],
    ids=["long row", "twin sheets", "empty", "cut zip", "cut sheet", "zip bomb", "entities"],
)
def test_a_bad_workbook_gets_its_cause(data, problem):
    (found,) = problems(data, "t.xlsx")

    assert problem in found
