"""A workbook gives the same rows as the CSV that it shows."""

import io
import zipfile
from datetime import date

import openpyxl
import pytest
import xlsxwriter

from tests.common.files.test_tables import LOOKALIKES, ROWS, problems, table, values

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


def rewritten(data, change, part="sheet1.xml"):
    """With the first sheet's XML, or another part's, as another program might have written it."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(part) else old.read(name))
    return stream.getvalue()


def as_strict(xml):
    for usual, strict in (
        (b"spreadsheetml/2006/main", b"spreadsheetml/main"),
        (b"officeDocument/2006/relationships", b"officeDocument/relationships"),
    ):
        xml = xml.replace(b"schemas.openxmlformats.org/" + usual, b"purl.oclc.org/ooxml/" + strict)
    return xml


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


def test_an_escape_is_read_exactly_once():
    texts = ["First_x0020_Name", "var_x005F_y and idx005F_z", "a\rb"]
    emoji = rewritten(
        workbook(S=[["answer"], ["SMILE"]]),
        lambda xml: xml.replace(b"SMILE", b"_xD83D__xDE00_"),
        "Strings.xml",
    )

    assert answers(workbook(S=[["answer"], *([text] for text in texts)])) == texts
    assert answers(emoji) == ["😀"]


def test_an_error_is_no_value_and_its_cell_is_named():
    def errors(sheet):
        sheet.write_column(0, 0, ["id", "1", "2", "3"])
        sheet.write_column(0, 1, ["answer", "", "#NAME?"])
        sheet.write_formula("B2", "=- Open settings", None, "#NAME?")
        sheet.write_formula("B4", "=NA()", None, "#N/A")

    read = table(workbook(S=errors))

    assert [row.text("answer") for row in read] == ["", "#NAME?", ""]
    assert "Cells that show an error such as #NAME?, read as empty: B2, B4." in read.notes


def with_hidden_parts(sheet):
    sheet.write_row(0, 0, ["id", "answer", "old label"])
    for row in range(1, 9):
        sheet.write_row(row, 0, [f"c{row}", "So.", "x"])
    for empty_or_not in (2, 4, 5, 6, 20):
        sheet.set_row(empty_or_not, options={"hidden": True})
    sheet.set_column("C:F", options={"hidden": True})


def test_whatever_is_hidden_is_named_from_the_first_row_on():
    data = workbook(S=with_hidden_parts, Old=lambda sheet: sheet.hide())
    read = table(rewritten(data, lambda xml: xml.replace(b'<row r="9"', b'<row r="9" ht="0"')))
    rows = iter(read)

    next(rows)
    assert read.notes == [
        "Hidden sheets, passed over: 'Old'.",
        "Hidden rows, read like the others: 3, 5–7, 9. Delete any that you do not mean.",
        "Hidden columns, read like the others: 'old label'.",
    ]
    assert len(list(rows)) == 7


def test_a_workbook_whose_rows_are_all_on_a_hidden_sheet_is_not_called_empty():
    def hidden(sheet):
        sheet.write_column(0, 0, ["answer", "So."])
        sheet.hide()

    assert problems(workbook(Cover=[], Data=hidden), "t.xlsx") == [
        "t.xlsx: the visible sheets are empty; unhide the one that you mean of 'Data'"
    ]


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
        (
            rewritten(workbook(S=GRID), as_strict, part=""),
            "this is a Strict Open XML workbook, which cannot be read; choose Save As",
        ),
    ],
    ids=["long row", "twin sheets", "empty", "cut zip", "cut sheet", "zip bomb", "entities", "strict"],
)
def test_a_bad_workbook_gets_its_cause(data, problem):
    (found,) = problems(data, "t.xlsx")

    assert problem in found
