"""One self-contained HTML page from the result tables. Its charts need the `report` extra."""

from regularized_iv.report.page import render_report
from regularized_iv.report.results import read_results
from regularized_iv.report.source import REPORT_TABLES

__all__ = ["REPORT_TABLES", "read_results", "render_report"]
