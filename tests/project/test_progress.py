import threading

from vocabsmith.progress import progress_bar


def test_only_long_work_shows_progress(capsys):
    with progress_bar("Counting", total=100) as bar:
        bar.update(20)
        assert capsys.readouterr().err == ""
        bar.start_t, bar.last_print_t = bar.start_t - 60, bar.last_print_t - 60
        bar.update(20)
        assert "Counting:  40%" in capsys.readouterr().err


def test_bars_leave_no_threads_behind():
    before = threading.active_count()
    for _ in range(20):
        progress_bar("Work").close()
    assert threading.active_count() <= before + 1
