"""`python-docs`: Python's reference text and some of its library, as a corpus."""

import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.errors import VocabsmithError

if TYPE_CHECKING:
    from vocabsmith.corpus.documents import Documents

_DOCUMENT_CHARACTERS = 2000
_BATCH_DOCUMENTS = 1000
_TOPICS = "pydoc_data/topics.py"
# Rich in prose, and not among the parts that distributions package apart.
_MODULES = """
    _pydecimal _pyio argparse ast base64 bdb calendar codecs configparser contextlib csv
    dataclasses difflib doctest enum fractions ftplib functools gettext imaplib inspect ipaddress
    mailbox optparse os pdb pickle pickletools platform pprint pydoc random shutil smtplib socket
    statistics subprocess tarfile tempfile textwrap threading traceback typing uuid weakref
    collections/__init__ email/message http/client http/cookiejar http/server logging/__init__
    logging/handlers unittest/case urllib/parse
"""


def builtin_files() -> list[Path]:
    """The files whose content defines the corpus."""
    library = Path(sysconfig.get_path("stdlib"))
    names = [_TOPICS, *(f"{module}.py" for module in _MODULES.split())]
    found = [library / name for name in names if (library / name).is_file()]
    if not found:
        raise VocabsmithError(
            f"This Python has no library source in {library}, so it has no `python-docs`. "
            "Use a corpus of `files`."
        )
    return found


def builtin_documents(files: Iterable[Path]) -> Iterator["Documents"]:
    """Read `builtin_files()` of the Python that planned the run. Under conda, a job has another."""
    from vocabsmith.corpus.documents import Documents

    # Some topics repeat others, and a repeat could land on both sides of the held-out split.
    texts = list(dict.fromkeys(one for text in _texts(files) for one in _documents(text)))
    for start in range(0, len(texts), _BATCH_DOCUMENTS):
        yield Documents.of(texts[start : start + _BATCH_DOCUMENTS])


def _texts(files: Iterable[Path]) -> Iterator[str]:
    import runpy

    for path in files:
        if path.match(_TOPICS):
            topics = runpy.run_path(str(path))["topics"]
            yield from (topics[name] for name in sorted(topics))
        else:
            yield path.read_text(encoding="utf-8")


def _documents(text: str) -> Iterator[str]:
    """Cut a text into documents of whole paragraphs."""
    start = 0
    while start < len(text):
        end = text.find("\n\n", start + _DOCUMENT_CHARACTERS - 200)
        end = len(text) if end < 0 else end
        if document := text[start:end].strip("\n"):
            yield document
        start = end
