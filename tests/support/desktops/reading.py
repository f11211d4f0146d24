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
_LIKENESS = 0.86


def _letters(text):
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _ink(image):
    """Dark on white, whichever way round each part of the screen is."""
    grey = image.convert("L")
    difference = ImageChops.difference(grey, grey.reduce(2).filter(ImageFilter.MedianFilter(11)).resize(grey.size))
    zoomed = difference.resize((grey.width * _ZOOM, grey.height * _ZOOM), resample=3)
    return ImageOps.invert(zoomed.point(lambda value: min(255, max(0, value - 12) * 2)))


def lines_of(image):
    """Each a list of (word, x, y)."""
    _ink(image).save(picture := io.BytesIO(), "ppm")
    command = [
        need("tesseract", "tesseract-ocr"),
        "stdin",
        "stdout",
        "--psm",
        "11",
        "-c",
        "tessedit_do_invert=0",
        "tsv",
    ]
    done = subprocess.run(
        command, input=picture.getvalue(), capture_output=True, check=True, env={**os.environ, "OMP_THREAD_LIMIT": "1"}
    )
    lines = []
    for word in csv.DictReader(done.stdout.decode().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        if _letters(word["text"] or ""):
            x, y = (int(word[edge]) + int(word[size]) // 2 for edge, size in (("left", "width"), ("top", "height")))
            line = next((each for each in lines if abs(each[0][2] - y // _ZOOM) <= 5), None)
            if line is None:
                lines.append(line := [])
            line.append((word["text"], x // _ZOOM, y // _ZOOM))
    return [sorted(line, key=lambda word: word[1]) for line in lines]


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
