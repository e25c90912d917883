"""What is in the data, what is doubtful in it, and what a model would see of it."""

from pathlib import Path
from typing import Any

from droidcall.support.reports import Report

__all__ = ["audit"]


def audit(
    source: Any,
    *,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    corrections: str | Path | None = None,
    threshold: float = 0.75,
    html: str | Path | None = None,
    corrections_out: str | Path | None = None,
    overwrite: bool = False,
) -> Report:
    """Return a source's statistics, and its duplicates, leaks and doubtful labels as `problems`.

    Args:
        source: The rows to look at.
        threshold: Two requests are alike above this ROUGE-L.
        html: Also write a page to browse.
        corrections_out: Also draft a corrections file, with a line for each doubtful row.
        overwrite: Replace a file that droidcall did not write.
        catalog, from_config, corrections: As in `droidcall.build`.

    Example:
        >>> audit("sample")["splits"]
        {'train': 64, 'test': 16}
    """
    from droidcall.audit import drafts, page, report, summary
    from droidcall.pipeline.rows import read_valid
    from droidcall.sources.locations import corrected, open_source
    from droidcall.support.files import check_output, output_file, write_jsonl

    found = read_valid(corrected(open_source(source, from_config), corrections), catalog)
    inputs = found.source.paths + [
        Path(each) for each in [corrections] if each and Path(each).exists()
    ]
    for path in filter(None, [html, corrections_out]):
        check_output(Path(path), overwrite, inputs)
    values = report.audit(found, threshold)
    if html:
        with output_file(Path(html)) as file:
            file.write(page.write_page(values, found).encode())
    lines = list(summary.describe_report(values))
    if corrections_out:
        draft = list(drafts.draft_corrections(values, found))
        write_jsonl(Path(corrections_out), draft, receipt=True)
        lines.append(f"\nCorrections drafted in {corrections_out}: {len(draft):,}")
    return Report(values, lines)
