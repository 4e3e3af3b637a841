from vocabsmith import progress


def test_only_long_work_shows_progress(capsys, monkeypatch):
    with progress.progress_bar("Counting", total=100) as bar:
        bar.update(20)
        assert capsys.readouterr().err == ""
        monkeypatch.setattr(progress.time, "monotonic", lambda: float("inf"))
        bar.update(20)
        assert "Counting:  40%" in capsys.readouterr().err
