"""The verdict of a check, the texts that all checks try, and the shortest that shows a failure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from vocabsmith.jsonfiles import Json

_MOST_TRIALS = 400
# Strings that tokenizers get wrong.
AWKWARD_TEXTS = (
    "",
    " ",
    "a",
    "hello world",
    "The unhappiest cat",
    " a leading space",
    "a trailing space ",
    "two  spaces   and three",
    "a\ttab\nand a line feed\r\nand both",
    "\n\n\nblank lines\n\n",
    "        indented = [x ** 2 for x in range(10)]",
    "it's, they're, WE'LL and rock'n'roll",
    "3.14159 1,000,000 007 2024-02-29",
    "café naïve ÀÉÎÕÜ straße smørrebrød",
    "cafe\u0301 a\u0323\u0308",
    "“curly” ‘quotes’ – dashes — and… €5",
    "non\u00a0breaking zero\u200bwidth soft\u00adhyphen \ufeffmark",
    "ﬁne ＦＵＬＬ ½ ①",
    "Привет, мир",
    "Γειά σου κόσμε",
    "你好，世界。こんにちは 안녕하세요",
    "مرحبا بالعالم שלום",
    "नमस्ते สวัสดี",
    "🙂 👩‍👩‍👧 🇫🇮 𝔘𝔫𝔦",
    "\x00\x01\x1b[0m\x7f",
    "<0x41> ##ing Ġthe ▁the </w> <dropped 300>",
    "</script><b>&amp;",
    "https://example.org/a_b?c=d&e=%20#f",
    "a" * 150,
)


@dataclass(frozen=True)
class Check:
    """The verdict of one check."""

    name: str
    passed: bool | None
    """None if the check did not run; `detail` then says why."""
    samples: int
    detail: str
    example: str | None = None
    """For a failure: the shortest text found that shows it."""
    is_required: bool = False
    """For a check that did not run: whether the user set its limit, so that it had to."""

    @property
    def blocks(self) -> bool:
        """Whether it keeps the result from passing."""
        return self.passed is False or self.is_required

    @classmethod
    def not_run(cls, name: str, reason: str, *, is_required: bool = False) -> Self:
        return cls(name, None, 0, f"Not run: {reason}", is_required=is_required)

    @classmethod
    def failure(cls, name: str, samples: int, detail: str, example: str | None = None) -> Self:
        return cls(name, False, samples, detail, example)

    @classmethod
    def success(cls, name: str, samples: int, detail: str) -> Self:
        """Return a pass, or a check that did not run if there were no samples."""
        if samples == 0:
            return cls.not_run(name, "there was nothing to check.")
        return cls(name, True, samples, detail)


@dataclass(frozen=True)
class ReportPart:
    """What one job has to say in a result's report."""

    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    metrics: Json = field(default_factory=dict)

    @classmethod
    def of(cls, figures: Json, *checks: Check) -> Self:
        """Make a part from figures that have their `notes` among them."""
        metrics = dict(figures)
        return cls(list(checks), metrics.pop("notes", []), metrics)


@dataclass(frozen=True)
class StepPart(ReportPart):
    """What a step saves beside its tokenizer."""

    reasons: dict[str, str] = field(default_factory=dict)
    """Why each token stayed or was added."""
    for_checks: Json = field(default_factory=dict)


def check_texts(
    name: str,
    texts: Sequence[str],
    failures: Callable[[Sequence[str]], list[bool]],
    claim: str,
    problem: str,
) -> Check:
    """Test a claim on each text. `failures` says of each text whether it breaks the claim."""
    failing = [text for text, fails in zip(texts, failures(texts), strict=True) if fails]
    if not failing:
        return Check.success(name, len(texts), claim)
    example = shortest_failure(failing, lambda text: failures([text])[0])
    detail = f"{len(failing):,} of {len(texts):,} texts {problem}"
    return Check.failure(name, len(texts), detail, example)


def shortest_failure(failing: Sequence[str], fails: Callable[[str], bool]) -> str:
    """Cut ever smaller stretches out of the shortest failing text, while it keeps failing."""
    text, trials = min(failing, key=len), 0
    stretch = len(text) // 2
    while stretch and trials < _MOST_TRIALS:
        start = 0
        while start < len(text) and trials < _MOST_TRIALS:
            shorter, trials = text[:start] + text[start + stretch :], trials + 1
            if shorter and fails(shorter):
                text = shorter
            else:
                start += stretch
        stretch = min(stretch, len(text)) // 2
    return text
