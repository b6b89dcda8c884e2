"""A 2-D map of words, by scikit-learn's t-SNE or PCA."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fw2v.errors import Fw2vError, SettingError, needing_extra
from fw2v.plots.figures import COLOURS, drawing, label_of
from fw2v.progress import log
from fw2v.settings.analysis import MAX_MAPPED, MapSettings
from fw2v.types import SENTENCE_END, Doubles, Floats
from fw2v.vectors import cosines
from fw2v.vectors.chosen import chosen_words
from fw2v.vectors.word_vectors import WordVectors

_NEIGHBOURS, _FREQUENT = 10, 150
_FONT_POINTS = 9
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_GAPS = (4, 9, 16, 26, 40, 60)  # in points; a label past the first gets a line to its dot


def _groups(vectors: WordVectors, settings: MapSettings) -> dict[str, int]:
    """Return each word to draw with its colour group. Chosen words come first, a group each."""
    chosen = chosen_words(vectors, settings.words)
    if not chosen:
        top = _FREQUENT if settings.top is None else settings.top
        frequent = [word for word in vectors.words[: top + 1] if word != SENTENCE_END]
        return dict.fromkeys(frequent[:top], -1)
    top = _NEIGHBOURS if settings.top is None else settings.top
    if len(chosen) * (1 + top) > MAX_MAPPED:
        raise SettingError(f"A map holds at most {MAX_MAPPED:,} words. Lower -top.")
    groups = {word: group for group, word in enumerate(chosen)}
    found = [(-cos, near, groups[w]) for w in chosen for near, cos in vectors.nearest(w, top=top)]
    for _, word, group in sorted(found):
        groups.setdefault(word, group)
    return groups


def _project(units: Floats, settings: MapSettings) -> Doubles:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    if len(units) < 2 or units.shape[1] < 2 or not np.ptp(units, axis=0).any():
        raise Fw2vError("A map needs two or more different vectors, of size 2 or more.")
    # On so few points, more threads gain little, and on a busy machine they spin for each other.
    with threadpool_limits(1):
        if settings.method == "pca":
            return PCA(2, random_state=settings.seed).fit_transform(units)
        perplexity = max(1, min(30, len(units) // 4))
        return TSNE(2, perplexity=perplexity, random_state=settings.seed).fit_transform(units)


def _place_labels(axes: Any, labels: list[Any], dots: Doubles) -> None:
    """Move each label in turn to the nearest spot with the least overlap."""
    figure = axes.figure
    figure.draw_without_rendering()
    to_points = 72 / figure.dpi
    dots, frame = axes.transData.transform(dots) * to_points, axes.bbox.extents * to_points
    occupied = np.hstack([dots - 3, dots + 3])  # boxes: left, bottom, right, top
    for label, dot in zip(labels, dots, strict=True):
        half = label.get_window_extent().size * to_points / 2 + (1, 0.5)
        offsets = np.vstack([_SIDES * (half + gap) for gap in _GAPS])
        boxes = np.hstack([dot + offsets - half, dot + offsets + half])
        lows = np.maximum(boxes[:, np.newaxis, :2], occupied[:, :2])
        highs = np.minimum(boxes[:, np.newaxis, 2:], occupied[:, 2:])
        covered = (highs - lows).clip(0).prod(axis=2).sum(axis=1)
        outside = (boxes[:, :2] < frame[:2]).any(axis=1) | (boxes[:, 2:] > frame[2:]).any(axis=1)
        best = int((covered + 1e6 * outside).argmin())
        label.xyann = offsets[best]
        occupied = np.vstack([occupied, boxes[best]])
        if best >= len(_SIDES):
            edge = offsets[best] - _SIDES[best % len(_SIDES)] * half
            line = {"arrowstyle": "-", "linewidth": 0.5, "color": "0.75", "shrinkA": 0}
            axes.annotate("", label.xy, edge, textcoords="offset points", arrowprops=line, zorder=0)


def draw_map(path: str, load: Callable[[], WordVectors], settings: MapSettings) -> None:
    """Draw a map of words, calling `load` only once the figure is known to be writable."""
    with needing_extra("plot", "Drawing a map"):
        import sklearn  # noqa: F401
    with drawing(path, (8, 6)) as axes:
        vectors = load()
        groups = _groups(vectors, settings)
        dots = _project(cosines.units(vectors[groups]), settings)
        width = max(8, 0.85 * math.sqrt(len(groups)))
        axes.figure.set(size_inches=(width, 0.75 * width), layout_engine="none")
        axes.set(position=(0.01, 0.01, 0.98, 0.98), xmargin=0.1, ymargin=0.07)
        axes.set_axis_off()
        colours = [COLOURS[group % len(COLOURS)] for group in groups.values()]
        axes.scatter(*dots.T, s=12, c=colours)
        labels, centred = [], {"textcoords": "offset points", "ha": "center", "va": "center"}
        for k, (word, group) in enumerate(groups.items()):
            size, weight = (_FONT_POINTS + 2, "bold") if group == k else (_FONT_POINTS, "normal")
            style = centred | {"color": colours[k], "size": size, "weight": weight}
            labels.append(axes.annotate(label_of(word), dots[k], (0, 0), **style))
        _place_labels(axes, labels, dots)
    log.info(f"Drew {len(groups):,} words in {path}.")
