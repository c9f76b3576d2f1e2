import datetime
import io
import random
import re
import zipfile
from collections import Counter
from unittest import mock

import openpyxl
import pytest

import sensspec
from tests.reading.files.saving import WORKBOOKS, workbook
from tests.reading.observing import grouped, ids

ROWS = [["y", "s"], ["ill", 0.5], ["well", 2]]
CLEAN = Counter([("ill", 0.5), ("well", 2)])


@pytest.fixture(params=WORKBOOKS)
def book(request):
    return lambda sheets: (workbook(request.param, sheets), f"a.{request.param.upper()}")


def test_a_sheet_as_people_lay_it_out(refusal, read, book):
    rows = [[], [None, "Ward study"], [], [None, " S", "Y "], [None, 1.234, 1], [None, " "]]
    rows += [[None, "0,75", "1.0"], [None, "5e-1", False], [None, "#N/A", True], [None, 3, None]]
    assert read(*book(rows)) == Counter([(1, 1.234), (1, 0.75), (0, 0.5), (1, None), (None, 3)])
    assert re.search(
        r'"y" has no value in 1 of 5 rows \(first at .*, row 10\)', refusal(*book(rows))
    )


def test_an_error_cell_is_not_a_missing_value(refusal, read, book):
    sheets = {"Old": [*ROWS, ["ill", "#DIV/0!"]], "New": [*ROWS, ["ill", None]]}
    assert 'sheet "Old", row 4: "#DIV/0!" in column "s"' in refusal(*book(sheets), sheet="Old")
    assert read(*book(sheets), sheet="new") == Counter([*CLEAN, ("ill", None)])


def test_an_error_cell_is_not_a_label(refusal, book):
    assert 'row 4: "#DIV/0!" in column "y"' in refusal(*book([*ROWS, ["#DIV/0!", 1]]))


def test_whole_numbers_as_ids(saved, book):
    rows = [["y", "c"], [1, 7], [1, "007"], [1, 7.5], [1, None]]
    paths = saved(*book(rows))
    assert ids(paths, "c") == (["7", "007", "7.5"], 1)
    account = sensspec.report("y", "y", data=paths, cluster="c", missing="drop").input
    assert (account.clusters, account.dropped) == (3, 1)


def test_the_one_sheet_with_the_columns(read, book):
    sheets = {"Notes": [["y", "means outcome"]], "Empty": [], "Data": ROWS}
    assert read(*book(sheets), classes=["ill", "well"]) == CLEAN


def test_choosing_a_sheet(refusal, book):
    both = book({"March": ROWS, "April": ROWS})
    assert '"March" and "April". Say which to read: --sheet March' in refusal(*both)
    assert 'no sheet "Aprl". Did you mean "April"?' in refusal(*both, sheet="Aprl")
    assert 'no column "ss". Did you mean "s"?' in refusal(*both, truth="y", score="ss")


def test_margins(refusal, book):
    counts = [["A", 1, 3], ["A", 0, 4], ["B", 1, 1], ["B", 0, 2], ["Sum", 1, 4], ["Sum", 0, 6]]
    message = refusal(
        *book([["site", "y", "n"], *counts]), truth="y", prediction="y", frequency="n"
    )
    assert "row 6 is the first of 2 rows of totals" in message


def test_totals(refusal, book):
    assert "row 4 looks like a row of totals" in refusal(*book([*ROWS, ["Total", 2.5]]))


def test_empty_and_truncated(refusal, book):
    assert "is empty" in refusal(*book([]))
    content, name = book(ROWS)
    assert f"{name} is truncated, corrupt" in refusal(content[: len(content) // 3], name)


def written(book):
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue(), "a.xlsx"


def test_a_hidden_copy_is_passed_over(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook("xlsx", {"A": ROWS, "B": ROWS[:2]})))
    book["B"].sheet_state = "hidden"
    assert read(*written(book)) == CLEAN


def test_dates(saved, refusal):
    content = workbook("xlsx", [["y", "s"], [1, datetime.date(2024, 3, 1)]])
    assert grouped(saved(content, "a.xlsx"), "s") == {"2024-03-01": 1}
    assert '"2024-03-01" in column "s" is not a number' in refusal(content, "a.xlsx")


def test_text_under_the_name_of_a_workbook(read, refusal):
    assert read("y\ts\nill\t0.5\nwell\t2\n", "a.xls") == CLEAN
    assert "not a workbook" in refusal("y,s\n1,2\n", "a.xlsx")


@pytest.mark.slow
def test_unpacked_size(refusal):
    stream = io.BytesIO(workbook("xlsx", ROWS * 500))
    with (
        zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/media/image1.bmp", "w") as member,
    ):
        member.writelines([bytes(1_000_000)] * 1_000)
    assert "unpacks to more than 1,000,000,000 bytes" in refusal(stream.getvalue(), "a.xlsx")


@pytest.mark.parametrize("cells", [["XFD1048576"], ["XFD1", "A1048576"]])
def test_stray_cells_far_away(refusal, cells):
    book = openpyxl.load_workbook(io.BytesIO(workbook("xlsx", ROWS)))
    for cell in cells:
        book.active[cell] = "x"
    assert "stray cells" in refusal(*written(book))


@pytest.mark.parametrize(
    "surprise", [DeprecationWarning("a default will change"), TypeError("a new signature")]
)
@pytest.mark.parametrize(
    ("library", "file"),
    [
        ("python_calamine.CalamineWorkbook", "a.xlsx"),
        ("pyreadstat.read_dta", "a.dta"),
        ("pyarrow.feather.read_table", "a.feather"),
    ],
)
def test_a_surprise_from_a_library_is_not_blamed_on_the_file(
    read, monkeypatch, surprise, library, file
):
    call = mock.Mock(side_effect=surprise, from_filelike=mock.Mock(side_effect=surprise))
    monkeypatch.setattr(library, call)
    with pytest.raises(type(surprise)):
        read(workbook("xlsx", ROWS) if file == "a.xlsx" else b"any bytes", file)


@pytest.mark.slow
def test_damage_anywhere_is_refused_or_read(saved, book):
    content, name = book(ROWS)
    rng = random.Random(0)
    refused = 0
    for _ in range(20):
        start = rng.randrange(8, len(content))
        paths = saved(content[:start] + rng.randbytes(40) + content[start + 40 :], name)
        try:
            sensspec.roc("y", "s", data=paths, positive="ill")
        except sensspec.InputError:
            refused += 1
    assert refused
