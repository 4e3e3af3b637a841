"""The console of a run whose output goes to a file, fed with Snakemake's own kinds of record."""

import logging
import time

from snakemake.settings.types import OutputSettings

import snakemake_logger_plugin_vocabsmith as console
from vocabsmith.pipeline.store import Results, digest


def test_a_long_job_is_named_with_its_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LINES", 0.01)
    (log := Results(tmp_path).logs / f"train/{digest(0)}.log").parent.mkdir(parents=True)
    log.write_bytes(b"Training own\n\rMerging:  10%\rMerging:  40%")
    handler, shown = console.LogHandler(OutputSettings(), None), ""
    for facts in (
        {"event": "run_info", "stats": {"total": 9}},
        {"event": "job_info", "jobid": 1, "rule_msg": "Training own", "log": [str(log)]},
    ):
        handler.emit(logging.makeLogRecord({"levelno": logging.INFO, **facts}))
    while "Training own" not in shown:
        time.sleep(0.01)
        shown += capsys.readouterr().err
    handler.close()
    assert "0 of 9 jobs done" in shown and "Merging:  40%" in shown and "10%" not in shown
