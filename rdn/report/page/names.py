"""Samples' names, short enough for an axis and still told apart."""

import re

_ROOM = 14  # characters
_WORD = re.compile(r"[^\W_]+[\W_]*|[\W_]+")  # with the marks that follow it


def short_names(names: list[str]) -> list[str]:
    """Names cut to one run of words: the first and longest that fits and tells them apart.

    If none fits, it is the shortest that tells them apart.
    """
    if max(map(len, names)) <= _ROOM + 4:
        return names
    split = [_WORD.findall(name) for name in names]
    most = min(max(map(len, split)), 20)
    runs = [slice(start, stop) for start in range(most) for stop in range(most, start, -1)]
    best = names
    for run in runs:
        cut = [_cut(words, run) for words in split]
        if len(set(cut)) == len(cut) and max(map(len, cut)) < max(map(len, best)):
            best = cut
        if max(map(len, best)) <= _ROOM:
            break
    return best


def _cut(words: list[str], run: slice) -> str:
    kept = "".join(words[run]).rstrip(" _-.")
    return ("…" if run.start else "") + kept + ("…" if run.stop < len(words) else "")
