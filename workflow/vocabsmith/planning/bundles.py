"""Pack a corpus's small files into bundles, each read and counted by one job."""

from collections.abc import Mapping

from vocabsmith.cache.job import digest
from vocabsmith.planning.memory import Memory

_MOST_FILES = 2000


def bundle(sizes: Mapping[str, int], most_bytes: int, memory: Memory) -> list[list[str]]:
    """`sizes` is by file identity. Earlier bundles are kept wherever all their files still are,
    so adding a file never disturbs the others."""
    recorded = memory.table("bundles")
    left, bundles = dict(sizes), []
    for files in recorded.values():
        if all(file in left for file in files) and sum(map(left.__getitem__, files)) <= most_bytes:
            bundles.append(files)
            for file in files:
                del left[file]
    fresh: list[list[str]] = []
    room = 0
    for file, size in left.items():
        if not fresh or size > room or len(fresh[-1]) == _MOST_FILES:
            fresh.append([])
            room = most_bytes
        fresh[-1].append(file)
        room -= size
    recorded |= {digest(files): files for files in fresh}
    position = {file: number for number, file in enumerate(sizes)}
    return sorted(bundles + fresh, key=lambda files: position[files[0]])
