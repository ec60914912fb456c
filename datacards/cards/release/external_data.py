"""The cards of data that was only measured, from a scratch release in which nothing was redacted or cut."""

from typing import Any

from ...artifacts.manifest import Release
from ...base.location import Location
from ...parts.tasks import in_process
from ...queries.tables import Tables
from ..markdown import Verbatim, render
from ..report.html_report import report
from ..safe_csv import write_csv
from .figures import findings, release_figures
from .hub_metadata import hub_metadata
from .tally import survey_of

MEASURED_FILES = ("README.md", "report.html", "findings.csv")
# Places only: an id or a URL may itself be what was found.
_FINDINGS = """
SELECT l.file, l.record, l.reason AS finding, NULL AS kind, NULL AS start, NULL AS "end",
    first.file || ':' || first.record AS matches, l.score
FROM ledger l LEFT JOIN (SELECT doc_id, file, record FROM ledger WHERE decision = 'kept') first
    ON first.doc_id = l.related
WHERE l.decision != 'kept'
UNION ALL
SELECT file, record, CASE WHEN stage = 'decontamination' THEN 'contaminated' ELSE 'pii' END, kind, start, "end",
    related, NULL
FROM (SELECT file, record, unnest(edits, recursive := true) FROM ledger) WHERE stage NOT IN ('dedup', 'reading')
ORDER BY ALL
"""


def write_measured_cards(scratch: Release, unread: list[str], out: Location) -> dict[str, Any]:
    """Write `MEASURED_FILES`, and return their figures. Documents are counted with their duplicates, bytes without."""
    manifest = scratch.manifest
    with Tables.of(scratch) as tables, in_process() as tasks:
        figures = release_figures(scratch, tally := survey_of(scratch, tasks).total, tasks)
        for column in ("license", "language"):
            sizes = {row["name"]: row["bytes"] for row in figures["composition"][column]}
            rows = tables.records(
                f"SELECT {column} AS name, count(*) AS documents FROM ledger WHERE decision = 'kept' "
                "OR reason LIKE '%duplicate' GROUP BY ALL ORDER BY documents DESC, name"
            )
            figures["composition"][column] = [row | {"bytes": sizes.get(row["name"], 0)} for row in rows]
        # The self-test counts what is only reported as missed, so here it says nothing.
        found = findings(tally.ledger, ("kept", "dropped"))
        figures |= {"id": None, "self_test": [], "findings": found, "unread": unread}
        with (out / "findings.csv").create() as file:
            write_csv(tables.batches(_FINDINGS), file)
    hub = hub_metadata(figures["composition"]["license"], figures["composition"]["language"])
    values = figures | {"manifest": manifest, "recipe": manifest.settings, "hub": hub, "measured": True}
    notices = "**Measured, not built, by corpusmith.** Nothing was removed or redacted: all findings are still in it."
    details = Verbatim(render("release_measured_details.md.jinja", **values))
    readme = render("release_measured.md.jinja", **values, notices=Verbatim(notices), details=details)
    (out / "README.md").write_bytes(readme.encode())
    (out / "report.html").write_bytes(report(values, notices, details).encode())
    return figures
