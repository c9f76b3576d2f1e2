"""Write workbooks with other libraries."""

import io

import odf.opendocument
import odf.table
import odf.text
import openpyxl
import xlwt

WORKBOOKS = ["xlsx", "xls", "ods"]
ERRORS = ("#DIV/0!", "#N/A")


def workbook(kind, sheets):
    """The bytes of a workbook, from rows or from a mapping of names to rows."""
    stream = io.BytesIO()
    build = {"xlsx": _xlsx, "xls": _xls, "ods": _ods}[kind]
    build(sheets if isinstance(sheets, dict) else {"Sheet1": sheets}).save(stream)
    return stream.getvalue()


def _xlsx(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def _xls(sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for line, row in enumerate(rows):
            for index, cell in enumerate(row):
                if cell in ERRORS:
                    sheet.row(line).set_cell_error(index, {"#DIV/0!": 0x07, "#N/A": 0x2A}[cell])
                elif cell is not None:
                    sheet.write(line, index, cell)
    return book


def _ods(sheets):
    book = odf.opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        table = odf.table.Table(name=name)
        book.spreadsheet.addElement(table)
        for cells in rows:
            row = odf.table.TableRow()
            table.addElement(row)
            for cell in cells or [None]:
                row.addElement(_ods_cell(cell))
    return book


def _ods_cell(value):
    if value is None:
        return odf.table.TableCell()
    if isinstance(value, bool):
        return odf.table.TableCell(valuetype="boolean", booleanvalue=str(value).lower())
    if not isinstance(value, str):
        return odf.table.TableCell(valuetype="float", value=repr(value))
    # LibreOffice saves an error as an empty string, with the error as its text.
    cell = odf.table.TableCell(valuetype="string", **{"stringvalue": ""} if value in ERRORS else {})
    cell.addElement(odf.text.P(text=value))
    return cell
