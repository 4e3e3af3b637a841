"""The encoding of bytes that do not declare one. Where the evidence is thin, there is no guess."""

import re
from collections import Counter

from vocabsmith.errors import VocabsmithError

SAMPLE_BYTES = 1 << 16
UNMISTAKABLE_UTF8 = re.compile(
    rb"[a-z][\xc3-\xc5][\x80-\xbf]|\xe2\x80[\x90-\xa6]"
    rb"|(?:[\xce-\xd9][\x80-\xbf]){2}|(?:[\xe0-\xed][\x80-\xbf]{2}){2}"
)
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_WESTERN_ALPHABETS = (
    "àâæçéèêëîïôœùûüÿ",
    "äöüßé",
    "áéíóúñü",
    "áâãàçéêíóôõú",
    "àèéìòù",
    "åäöæøéšž",
    "áðéíóúþæö",
    "àçèéíïòóúü",
)
# Read as Windows-1252, these languages come out as plausible letters, but the wrong ones.
_LOOKALIKES = {
    "cp1250": ("áčďéěíňóřšťúůýžľôä", "ąćęłńóśźż", "áéíóöőúüű", "ăâîşţ", "čćđšž"),
    "cp1254": ("çğıöşüâ",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
}
_OTHER_SCRIPTS = ["cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874"]
_EAST_ASIAN = ["cp932", "euc_jp", "gb18030", "big5", "cp949"]
_OTHER_LATIN = ["cp1250", "cp1254", "cp1257", "cp850", "mac_roman"]
# What other encodings turn into: a symbol or capital inside a word, or a run of accents.
_NOT_WESTERN = re.compile(
    r"[A-Za-z][‚ƒ„†‡ˆ‰‹˜›¡¢£¤¥¦§¨©ª«¬¯±²³¸¹º»¼½¾¿÷][a-z]|[a-z][À-ÖØ-ÞŠŒŽŸ]|[À-ÖØ-öø-ÿ]{4}"
    r"|[ƒˆ˜¤¦¨¬¯¸�]|[¡-¿][À-ÿ][¡-¿]|[À-ÿ][¡-¿][À-ÿ]|[a-z][‚„‡]{2}"
    r"|([^\0-\x7f])(?!\1)[^\0-\x7f]{4}"
)


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32 without a byte-order mark, shown by where the zero bytes fall."""
    if b"\0" not in head:
        return None
    head = head[:4096]
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        width = 4 if "32" in encoding else 2
        text = head[: len(head) - len(head) % width].decode(encoding, "replace")
        if not text or re.search("[\0-\x08�]", text[:-1]) or text == "�":
            continue
        plain = len(re.findall("[\t-~]", text))
        swapped = sum(ord(character) % 256 == 0 for character in text)
        if plain > 2 * swapped and plain >= min(2, len(text)) and plain >= len(text) / 200:
            return encoding
    return None


def is_binary(head: bytes) -> bool:
    """Whether bytes that are not UTF-16 or UTF-32 are no text at all. A stray zero is text."""
    if b"\0" not in head:
        return False
    text = head[:4096].decode(errors="replace")
    return len(re.findall("[\0-\x08�]", text)) > max(2, len(text) / 10)


def guess_encoding(sample: bytes, label: str) -> str:
    """The encoding of a sample that begins near a file's first byte that is not ASCII."""
    text = sample.decode(errors="surrogateescape")
    invalid = len(re.findall("[\udc80-\udcff]", text))
    valid = len(re.findall("[^\0-\x7f\udc80-\udcff]", text))
    if valid >= invalid:
        return "utf-8"
    lookalike = _lookalike(sample)
    if not lookalike and _is_western(sample):
        return "cp1252"
    candidates = [lookalike] if lookalike else _candidates(sample)
    # In other scripts whole words are beyond ASCII; in Latin ones, only a letter here and there.
    runs = _HIGH_BYTES.findall(sample)
    other_script = invalid >= 200 and sum(map(len, runs)) > 1.8 * len(runs)
    if other_script and candidates and candidates[0] not in _OTHER_LATIN:
        return candidates[0]
    line = next(line for line in sample.splitlines() if not line.isascii())
    start = max(0, len(re.split(rb"[\x80-\xff]", line, maxsplit=1)[0]) - 15)
    readings = ", ".join(
        f"as {name} {line[start : start + 40].decode(name, 'replace')!r}"
        for name in [*candidates[:3], "cp1252"]
    )
    raise VocabsmithError(
        f"{label} is not UTF-8, and its encoding is unclear: it reads {readings}. "
        "Save it as UTF-8, or name the right one in `encoding`."
    )


def _is_western(sample: bytes) -> bool:
    runs = len(_HIGH_BYTES.findall(sample))
    return len(_NOT_WESTERN.findall(sample.decode("cp1252", "replace"))) <= runs / 20


def _lookalike(sample: bytes) -> str | None:
    """An encoding in which the accented letters fit one language far better than in cp1252."""
    high = Counter(b"".join(_HIGH_BYTES.findall(sample)))

    def fit(encoding: str, alphabets: tuple[str, ...]) -> int:
        letters = {byte: bytes([byte]).decode(encoding, "replace").lower() for byte in high}
        return max(sum(high[b] for b in high if letters[b] in alphabet) for alphabet in alphabets)

    best = max(_LOOKALIKES, key=lambda name: fit(name, _LOOKALIKES[name]))
    found, western = fit(best, _LOOKALIKES[best]), fit("cp1252", _WESTERN_ALPHABETS)
    return best if found >= 0.85 * high.total() and found > 1.1 * western + 2 else None


def _candidates(sample: bytes) -> list[str]:
    from charset_normalizer import from_bytes

    lines = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    matches = from_bytes(
        lines,
        cp_isolation=[*_OTHER_SCRIPTS, *_EAST_ASIAN, *_OTHER_LATIN],
        preemptive_behaviour=False,
    )
    return [match.encoding for match in matches]
