"""What the same content costs in each language."""

from pathlib import Path

from vocabsmith.checks.character_figures import lost_share
from vocabsmith.checks.check import ReportPart
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.corpus.parallel import ParallelRows
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_record, write_record
from vocabsmith.limits import UNREADABLE_FROM

_FAIR_COST = 1.05


def measure_parallel(
    mixes: list[tuple[str, list[str], bool, bool]],
    base: Path | None,
    result: Path,
    texts: list[Path],
    report_part: Path,
) -> None:
    """Measure a result and its base. Each mix comes with its members, with whether its parallel
    texts are training text, and with whether `fair` went by them."""
    folders = {"base": base, "result": result} if base not in (None, result) else {"result": result}
    sides = {side: ReloadedTokenizer(folder) for side, folder in folders.items() if folder}
    part = ReportPart()
    for (mix, members, is_seen, is_fair), file in zip(mixes, texts, strict=True):
        read = read_record(file, ParallelRows)
        rows = dict(zip(members, read.texts, strict=True))
        try:
            figures = {side: _costs(tokenizer, rows) for side, tokenizer in sides.items()}
        except VocabsmithError as error:
            part.notes.append(f"It was not measured on the parallel texts of {mix}. {error}")
            continue
        facts = {
            "rows": len(rows[members[0]]),
            "is_training_text": is_seen or read.is_training_text,
        }
        part.metrics[mix] = facts | figures
        cost, dearest = max((one["cost"] or 0, name) for name, one in figures["result"].items())
        if is_fair and cost > _FAIR_COST:
            part.notes.append(
                f"In spite of fair, {dearest} takes {cost - 1:.0%} more tokens than the cheapest "
                "language. Give it more text or the tokenizer more tokens. alphabet: bytes is the "
                "most even, since other alphabets give characters their tokens apart from fair."
            )
    write_record(report_part, part)


def _costs(tokenizer: ReloadedTokenizer, rows: dict[str, list[str]]) -> Json:
    """Return each language's tokens, and its `cost`: those divided by the cheapest language's."""
    tokens = {member: sum(map(len, tokenizer.ids(texts))) for member, texts in rows.items()}
    if not any(tokens.values()):
        raise VocabsmithError("Too few of their rows are unseen. Add more.")
    lost = {member: lost_share(tokenizer, texts) or 0 for member, texts in rows.items()}
    # Text that a tokenizer cannot read takes few tokens, and must not set the standard.
    read = [n for member, n in tokens.items() if n and lost[member] <= UNREADABLE_FROM]
    return {
        member: {
            "tokens": count,
            "cost": count / min(read) if count and lost[member] <= UNREADABLE_FROM else None,
            "lost_share": lost[member],
        }
        for member, count in tokens.items()
    }
