"""Measure the page of `fw2v explore`: its size, and how soon Chromium answers and redraws."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import FW2V, measure
from bench.results import save_row

# This runs in the page, and returns the milliseconds that each of 200 searches takes.
_SEARCHES = """() => Array.from({ length: 200 }, (_, k) => {
  const began = performance.now();
  search.value = DATA.words[Math.floor((k * DATA.words.length) / 200)];
  search.dispatchEvent(new Event("input"));
  map.draw();
  map.canvas.getContext("2d").getImageData(0, 0, 1, 1); // waits for the drawing
  document.body.getBoundingClientRect(); // and for the layout
  return performance.now() - began;
})"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "page.html")
        cost = measure([*FW2V, "explore", options.vectors, "-output", path])
        browser = shutil.which("chromium") or shutil.which("google-chrome")
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.goto(path.as_uri())
        name = page.evaluate("`${counted(DATA.words.length)} words of size ${DATA.size}`")
        figures = {
            "seconds": cost.seconds,
            "page_megabytes": path.stat().st_size / 1e6,
            "slowest_answer": max(page.evaluate(_SEARCHES)),
        }
    print(name, figures)
    save_row("explore", name, **figures)


if __name__ == "__main__":
    main()
