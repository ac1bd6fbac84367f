"""Cells of the CSV tables that gridtool writes."""


def csv_cell(value: object) -> str:
    """A number, or text that no spreadsheet takes for a formula.

    >>> csv_cell(-1.5), csv_cell("=A1"), csv_cell(float("nan"))
    ('-1.5', "'=A1", '')
    """
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return f"{value:.10g}" if value == value else ""
