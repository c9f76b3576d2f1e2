"""The rules for tables whose cells are text: CSV files, worksheets and JSON."""
