"""The HTML report."""

from hgmf.report.page import write_report

__all__ = ["write_report"]
