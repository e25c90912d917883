"""What is in the data, what is doubtful in it, and what a model would see of it."""

from pathlib import Path
from typing import Any

from droidcall.support.printing import Report

__all__ = ["audit"]


def audit(
    source: Any,
    *,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    threshold: float = 0.75,
    html: str | Path | None = None,
    overwrite: bool = False,
) -> Report:
    """Return a source's statistics, and its duplicates, leaks and doubtful labels as `problems`.

    Args:
        source: The rows to look at.
        threshold: Two requests are alike above this ROUGE-L.
        html: Also write a page to browse.
        overwrite: Replace a file that droidcall did not write.
        catalog, from_config: As in `droidcall.build`.

    Example:
        >>> audit("sample")["splits"]
        {'train': 64, 'test': 16}
    """
    from droidcall.audit import page, report, summary
    from droidcall.pipeline.rows import read_valid
    from droidcall.support.files import check_output, output_file

    found = read_valid(source, catalog, from_config)
    if html:
        check_output(Path(html), overwrite, found.source.paths)
    values = report.audit(found, threshold)
    if html:
        with output_file(Path(html)) as file:
            file.write(page.write_page(values, found).encode())
    return Report(values, summary.describe_report(values))
