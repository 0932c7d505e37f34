"""How long each page of `robomem view` takes to load in headless Chromium.

Usage: python benchmarks/viewer_load.py [--memory DIR] [--runs N] [--out FILE]

A load runs from the start of navigation, in a new browser profile with nothing cached, until the
page's content and the pictures in view have been painted. The first page's first load is also the
first request that the server gets. The target is for a memory of 100,000 observations.
"""

import argparse
import json
import statistics
import sys
import time
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import corpus_memory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.browser import NO_CHROMIUM, chromium, chromium_path, viewing

TARGET_S = 1.0
#: Chromium goes on setting a new window up for a while, which is no part of a page's load.
_SETTLE_S = 1.0

#: Resolves on the page's own clock, so that the driver's delays do not count.
_WATCH = """
window.loaded = new Promise((resolve) => {
  const observer = new MutationObserver(async () => {
    if (!document.querySelector("main[aria-busy=false]")) return;
    observer.disconnect();
    const inView = [...document.images].filter((i) => i.getBoundingClientRect().top < innerHeight);
    await Promise.allSettled(inView.map((image) => image.decode()));
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() / 1000)));
  });
  observer.observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
});
"""


def load_s(browser, address):
    with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
        page.add_init_script(_WATCH)
        time.sleep(_SETTLE_S)
        page.goto(address, wait_until="commit")
        seconds = page.evaluate("() => window.loaded")
        if not page.locator("main h1").count():
            raise SystemExit(f"{address} shows: {page.locator('main').inner_text()}")
        return seconds


def fetch(url, name):
    with build_opener(ProxyHandler({})).open(f"{url}api/{name}") as reply:
        return json.load(reply)


def other_pages(url, overview):
    """Profiles and graphs are of the person, the object and the place that came up last."""
    stops = fetch(url, "stops")
    first, last = (datetime.fromisoformat(stops[end][:19]) for end in (0, -1))
    pages = {name: name for name in ("people", "objects", "places")}
    for kind, cards in overview["cards"].items():
        if cards:
            pages[f"profile of a {kind}".replace("a o", "an o")] = f"profile?id={cards[0]['id']}"
    if people := overview["cards"]["person"]:
        pages["graph"] = f"graph?id={people[0]['id']}"
    midway = urlencode({"until": f"{first + (last - first) / 2:%Y-%m-%d}"})
    return pages | {
        "timeline": "timeline",
        "timeline, midway": f"timeline?{midway}",
        **{name: name for name in ("map", "facts", "tasks", "questions", "unsure")},
    }


def measure(browser, address, runs):
    loads = [load_s(browser, address) for _ in range(runs)]
    return {"first_s": loads[0], "median_s": statistics.median(loads), "worst_s": max(loads)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--memory", type=Path, help="default: the corpus at 100,000")
    parser.add_argument("--runs", type=int, default=5, help="loads of each page")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    if chromium_path() is None:
        parser.error(NO_CHROMIUM)
    arguments.memory = arguments.memory or corpus_memory.ready(100_000)
    if arguments.runs < 1 or not (arguments.memory / "memory.sqlite").exists():
        parser.error(f"it needs one run or more, and a memory at {arguments.memory}")

    with chromium() as browser:
        started = time.perf_counter()
        with viewing(arguments.memory) as url:
            start_s = time.perf_counter() - started
            pages = {"overview": measure(browser, url, arguments.runs)}
            overview = fetch(url, "overview")
            for name, place in other_pages(url, overview).items():
                pages[name] = measure(browser, f"{url}#/{place}", arguments.runs)

    print(", ".join(f"{kind}: {count:,}" for kind, count in overview["counts"].items()))
    print(f"The server printed its address after {start_s:.2f} s.")
    print(f"{'page':22}{'first':>8}{'median':>8}{'worst':>8}")
    for name, figures in pages.items():
        target = f"   target {TARGET_S:g} s" if name == "overview" else ""
        print(f"{name:22}" + "".join(f"{seconds:8.2f}" for seconds in figures.values()) + target)
    if arguments.out:
        figures = {"counts": overview["counts"], "start_s": start_s, "target_s": TARGET_S}
        arguments.out.write_text(json.dumps({**figures, "pages": pages}, indent=1))


if __name__ == "__main__":
    main()
