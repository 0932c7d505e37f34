"""Other search engines, on the same corpus. `python -m benchmarks.peers` runs them."""

from benchmarks.corpus import ROOT

HOME = ROOT / "build" / "peers"
HITS = 10
