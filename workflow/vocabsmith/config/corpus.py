"""Settings of one corpus."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from vocabsmith.config.section import Count, Positive, Section, Share, Text, Texts
from vocabsmith.config.where import Where

SOURCE_KINDS = ("files", "dataset", "builtin", "mix")
FILE_SETTINGS = ("format", "encoding", "delimiter", "quotes", "header", "document")
HUB_SETTINGS = ("name", "data_dir", "data_files")
ROW_SETTINGS = (
    "column",
    "content",
    "turns",
    "may_omit",
    "control_tokens",
    "skip_malformed",
    "where",
)
SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_COMMON_ROLES = {"system", "user", "assistant", "tool", *SHAREGPT_ROLES}

Content = Literal["text", "messages", "input_ids"]
Format = Literal["text", "jsonl", "json", "csv", "tsv", "parquet", "arrow"]


def is_url(source: str) -> bool:
    return re.match(r"[A-Za-z][\w+.:-]+://", source) is not None


def is_http(source: str) -> bool:
    return source[:8].lower().startswith(("http://", "https://"))


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name).decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError(
            f"{name!r} is not an encoding. Use a name such as utf-8, cp1252 or shift_jis."
        ) from None
    return name


def _one_character(delimiter: str) -> str:
    delimiter = "\t" if delimiter.lower() in ("\\t", "tab") else delimiter
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError('a delimiter is one character, such as ";", or the word tab.')
    return delimiter


def _digests(given: list[str]) -> list[str]:
    digests = [digest.strip().lower() for digest in given]
    if any(len(digest) != 64 or digest.strip("0123456789abcdef") for digest in digests):
        raise ValueError("a SHA-256 is 64 hexadecimal digits, as sha256sum prints them.")
    return digests


def usual_spelling(role: str) -> str:
    """Spell a common role as templates know it, however it was typed. Any other stays as it is."""
    folded = role.strip().casefold()
    return folded if folded in _COMMON_ROLES else role


def _roles(given: list[str]) -> list[str]:
    return sorted({SHAREGPT_ROLES.get(role, role) for role in map(usual_spelling, given)})


Roles = Annotated[Texts, AfterValidator(_roles)]


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _inside_repository(given: str) -> str:
    """Refuse a path outside the repository: `datasets` would read it locally, or unpinned."""
    path = PurePosixPath(given)
    if (
        path.is_absolute()
        or ".." in path.parts
        or not path.parts
        or "://" in given
        or "::" in given
    ):
        raise ValueError(
            "this must be a path inside the dataset's repository, such as data/fi. "
            "Local files and URLs go in `files`."
        )
    return str(path)


def _all_inside_repository(given: list[str]) -> list[str]:
    return [_inside_repository(path) for path in given]


class Corpus(Section):
    """A body of text. Give one of `files`, `dataset`, `builtin` and `mix`."""

    files: Texts = []
    """Paths, globs, folders, http(s) URLs, or the same in a bucket, such as `s3://name/*.parquet`."""
    dataset: Text | None = None
    """A dataset on the Hugging Face Hub, streamed through `datasets`."""
    builtin: Literal["python-docs"] | None = None
    """The running Python's reference text and library source. Needs no download."""
    mix: dict[str, Positive] = {}
    """Other corpora, each with a weight. Their word counts are scaled to stand in that proportion,
    whatever their sizes."""
    parallel: dict[str, Text] = {}
    """With `mix`: for each member, a corpus with the same content in that member's language, in the
    same order. The report then shows what that content costs in each, and `fair` can go by it."""
    column: Annotated[Text, BeforeValidator(_number_as_text)] | None = None
    """The column that holds the text: a name, a path such as `translation.en`, or a CSV column's
    position from 1. Optional where there is one obvious choice."""
    content: Content | None = None
    """What the column holds: text, chat `messages` or the base's `input_ids`. In a local file
    this is detected. For a URL or a Hub dataset, the name in `column` decides by default."""
    turns: Roles = []
    """With chat messages: count only the messages of these roles. `assistant` counts what the
    model would write. By default the whole rendered chat counts."""
    may_omit: Texts = []
    """With chat messages: the parts that the chat template may leave out, such as `tools` or
    `assistant.tool_calls`. The loss of any other stops the run, which names the part."""
    control_tokens: Literal["text", "tokens"] | None = None
    """What a document means when it spells a special token. By default it is text, but the run
    asks if over 5% of the documents, and at least 20, do it. What a chat template writes is
    always tokens."""
    holdout: Annotated[float, Field(ge=0, lt=1)] | Text = Field(
        default=0.05, union_mode="left_to_right"
    )
    """The share of the documents to hold out for checks. A hash of each text decides which. Or
    give the name of another corpus, and all of that is the held-out text."""
    name: Text | None = None
    """With `dataset`: the configuration, for datasets that have several."""
    data_dir: (
        Annotated[Text, BeforeValidator(_number_as_text), AfterValidator(_inside_repository)] | None
    ) = None
    """With `dataset`: read only this folder of the repository, in place of a configuration."""
    data_files: Annotated[Texts, AfterValidator(_all_inside_repository)] = []
    """With `dataset`: read only these paths or globs, in place of a configuration and a split.
    They start at `data_dir`, if that is set."""
    split: Text = "train"
    """With `dataset`, or a `save_to_disk` folder: the split to read."""
    revision: Text = "main"
    """With `dataset`: a branch, tag or commit. It is resolved to a commit and recorded."""
    limit: Count | None = None
    """Read only this many documents, from the start. It counts those that `where` and `sample`
    keep."""
    where: Where = {}
    """Keep only the rows whose columns match. Each column gets a value, a list of values, or
    `{min: ..., max: ...}`."""
    sample: Share = 1
    """Keep this share of the documents. A hash of each text decides which."""
    dedup: bool = False
    """Keep only the first of identical documents, across all the files."""
    format: Format | None = None
    """How to read the files. By default their extension and first bytes decide."""
    encoding: Annotated[Text, AfterValidator(_known_encoding)] | None = None
    """The encoding of files without a byte-order mark. By default they have to be UTF-8."""
    document: Literal["line", "paragraph", "file"] | None = None
    """What one document is in a plain text file. By default the file is read with its line ends,
    in passages of about 2 kB, and token files end only the file."""
    delimiter: Annotated[Text, AfterValidator(_one_character)] | None = None
    """The character between CSV cells. By default the header decides."""
    quotes: bool | None = None
    """Whether `"` encloses CSV cells. By default it does, unless a TSV file shows otherwise."""
    header: Annotated[int, Field(ge=0, le=1000)] | None = None
    """The line of a CSV file that names the columns, or 0 if none does. By default it is found."""
    skip_malformed: bool = False
    """Leave out rows that cannot be read, and count them in the report, instead of stopping."""
    sha256: Annotated[Texts, AfterValidator(_digests)] = []
    """The SHA-256 that each http(s) URL in `files` must have, in the same order."""
    shard_mb: Positive = 64
    """Megabytes of text per counting job. It never changes a result."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        kinds = self.given(*SOURCE_KINDS)
        if len(kinds) != 1:
            found = f"it has {' and '.join(kinds)}" if kinds else "it has none"
            raise ValueError(f"a corpus needs exactly one of {', '.join(SOURCE_KINDS)}; {found}.")
        if not self.dataset and (stray := self.given(*HUB_SETTINGS, "revision")):
            raise ValueError(f"{stray[0]} applies only to a Hub dataset. Remove it.")
        if self.name and (rivals := self.given("data_dir", "data_files")):
            raise ValueError(f"name and {rivals[0]} both choose the files. Remove one.")
        if self.data_files and self.given("split"):
            raise ValueError("data_files are read whole, so they have no split. Remove split.")
        self._check_parallel()
        others = [field for field in type(self).model_fields if field not in ("mix", "parallel")]
        if self.mix and (stray := self.given(*others)):
            raise ValueError(f"a mix has no {stray[0]} of its own. Set it on the mixed corpora.")
        if not self.files and self.given("sha256"):
            raise ValueError("sha256 applies only to `files`. Remove it.")
        for_rows = (name for name in ROW_SETTINGS if name != "control_tokens")
        if self.builtin and (stray := self.given(*for_rows, *FILE_SETTINGS)):
            raise ValueError(f"{stray[0]} does not apply to a built-in corpus. Remove it.")
        if self.turns and self.content not in (None, "messages"):
            raise ValueError(f"turns applies only to chat messages, not {self.content}. Remove it.")
        if self.sha256 and len(self.sha256) != len(self._urls()):
            raise ValueError(
                f"sha256 needs one value per URL in `files`, in the same order: "
                f"{len(self._urls())}, not {len(self.sha256)}."
            )
        return self

    def _check_parallel(self) -> None:
        if self.parallel and len(self.mix) < 2:
            raise ValueError(
                "parallel compares the members of a mix. Give it a mix of two or more."
            )
        for name in (name for name in self.parallel if name not in self.mix):
            members = ", ".join(self.mix)
            raise ValueError(f"parallel has {name!r}, which is not in the mix. Use {members}.")
        if self.parallel and (lacking := [name for name in self.mix if name not in self.parallel]):
            raise ValueError(
                f"parallel has no text for {lacking[0]!r}. Give every member one. Members can "
                "share one, as code can share that of English."
            )

    @property
    def keeps_end_lines(self) -> bool:
        """Whether a line with only the end-of-text token is a line like any other."""
        return self.document is not None and self.control_tokens == "tokens"

    def _urls(self) -> list[str]:
        return [source for source in self.files if is_http(source)]

    def sha256_of(self, url: str) -> str | None:
        return dict(zip(self._urls(), self.sha256, strict=False)).get(url)
