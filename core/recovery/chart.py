"""An instance's memory over its life, drawn in text."""

from collections.abc import Sequence

from ..base.text import duration, megabytes

_CHART_WIDTH, _CHART_HEIGHT = 50, 6
_BLOCKS = " ▁▂▃▄▅▆▇█"


def memory_chart(samples: Sequence[tuple[float, int]]) -> list[str]:
    if not samples:
        return []
    start, span = samples[0][0], max(samples[-1][0] - samples[0][0], 1e-9)
    peaks = [0] * _CHART_WIDTH
    for moment, size in samples:
        column = min(max(0, int((moment - start) / span * (_CHART_WIDTH - 1))), _CHART_WIDTH - 1)
        peaks[column] = max(peaks[column], size)
    for column in range(1, _CHART_WIDTH):
        peaks[column] = peaks[column] or peaks[column - 1]
    top = max(peaks)
    labels, rows = {0: "0", _CHART_HEIGHT - 1: megabytes(top)}, []
    for row in reversed(range(_CHART_HEIGHT)):
        eighths = (min(8, max(0, round(peak / top * _CHART_HEIGHT * 8) - row * 8)) for peak in peaks)
        label = labels.get(row, "")
        rows.append(f"{label:>9} │{''.join(_BLOCKS[each] for each in eighths)}")
    return [*rows, f"{'':>9} └{f' over {duration(span)} ':─^{_CHART_WIDTH}}"]
