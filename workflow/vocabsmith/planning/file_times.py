"""Keep file times from starting jobs: a path is the hash of what made it, so they say nothing.

Snakemake's `ancient` would do that too. But if a job is forced, or was interrupted, Snakemake then
overlooks the missing outputs further down, and reports success without making them.
"""

import os
import time
from contextlib import suppress

from vocabsmith.planning.plan import Plan

# Snakemake watches these beside the seal.
_PAGES = {"report": "report.html", "index": "index.html"}


def put_times_in_order(plan: Plan) -> None:
    """Backdate each output that is newer than something made from it."""
    latest = dict.fromkeys((job.output for job in plan.jobs.values()), time.time_ns())
    for job in reversed(plan.jobs.values()):
        output, limit = plan.results.root / job.output, latest[job.output]
        with suppress(OSError):
            if (modified := output.stat().st_mtime_ns) > limit:
                os.utime(output, ns=(limit, limit))
            limit = min(limit, modified)
            if job.stage in _PAGES:
                limit = min(limit, output.with_name(_PAGES[job.stage]).stat().st_mtime_ns)
        for role in job.inputs.values():
            for source in role:
                latest[source] = min(latest[source], limit)
