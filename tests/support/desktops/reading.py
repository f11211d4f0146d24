"""Finding words on a screenshot, so that a test can click only what a user could see."""

import csv
import difflib
import io
import os
import re
import subprocess

from PIL import ImageChops, ImageFilter, ImageOps

from tests.support.needs import need

_ZOOM = 2
_GAP = 60  # words that are further apart are in different columns
_LIKENESS = 0.86
_SCATTERED, _ONE_BLOCK = "11", "6"  # tesseract's page layouts


def _letters(text):
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _ink(image):
    """Dark on white, whichever way round each part of the screen is."""
    grey = image.convert("L")
    difference = ImageChops.difference(grey, grey.reduce(2).filter(ImageFilter.MedianFilter(11)).resize(grey.size))
    zoomed = difference.resize((grey.width * _ZOOM, grey.height * _ZOOM), resample=3)
    return ImageOps.invert(zoomed.point(lambda value: min(255, max(0, value - 12) * 2)))


def lines_of(image, layout=_SCATTERED):
    """Each a list of (word, x, y)."""
    _ink(image).save(picture := io.BytesIO(), "ppm")
    command = [
        need("tesseract", "tesseract-ocr"),
        "stdin",
        "stdout",
        "--psm",
        layout,
        "-c",
        "tessedit_do_invert=0",
        "tsv",
    ]
    done = subprocess.run(
        command, input=picture.getvalue(), capture_output=True, check=True, env={**os.environ, "OMP_THREAD_LIMIT": "1"}
    )
    words = csv.DictReader(done.stdout.decode().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    lines, right_ends = [], []
    for word in sorted((each for each in words if _letters(each["text"] or "")), key=lambda each: int(each["left"])):
        left, top, width, height = (int(word[name]) // _ZOOM for name in ("left", "top", "width", "height"))
        y = top + height // 2
        near = (at for at, line in enumerate(lines) if abs(line[-1][2] - y) <= 6 and left - right_ends[at] < _GAP)
        if (at := next(near, None)) is None:
            at = len(lines)
            lines.append([])
            right_ends.append(0)
        lines[at].append((word["text"], left + width // 2, y))
        right_ends[at] = left + width
    return lines


def find(text, image):
    """Read as scattered words, a label beside a filled button is passed over."""
    return places_of(text, lines_of(image)) or places_of(text, lines_of(image, _ONE_BLOCK))


def places_of(text, lines):
    """Where it stands, the likeliest first. A letter or two may be misread."""
    wanted, found = _letters(text), []
    for line in lines:
        for first in range(len(line)):
            for last in range(first, min(len(line), first + len(text.split()) + 1)):
                seen = _letters("".join(word for word, _, _ in line[first : last + 1]))
                if (likeness := difflib.SequenceMatcher(None, wanted, seen).ratio()) >= _LIKENESS:
                    found.append((likeness, line[first][1:]))
    return [place for _, place in sorted(found, key=lambda each: -each[0])]
