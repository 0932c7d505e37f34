# The speed benchmarks, which the Makefile includes. See docs/performance.md.
#   make bench              everything, at full size
#   make bench SIZE=small   the same in a fraction of the time, for a first look
#   make bench REUSE=1      keeps the made-up memories of the last run, and so times no writing
FIGURES := build/bench
SIZE ?= full
ifeq ($(SIZE),full)
MEMORIES ?= 10000 100000 1000000
EGOLIFE_SIZES ?= small 1x 10x
LIVE_MINUTES ?= 30
else ifeq ($(SIZE),small)
MEMORIES ?= 10000 20000
EGOLIFE_SIZES ?= small
EGOLIFE_LINES ?= 5000
LIVE_MINUTES ?= 2
else ifneq ($(filter bench%,$(MAKECMDGOALS)),)
$(error SIZE is full or small, not $(SIZE))
endif
BENCHMARKS := perception recall text interfaces startup viewer peers graph soak live live-permissive
.PHONY: bench bench-setup bench-plot $(addprefix bench-,$(BENCHMARKS))

# One at a time, whatever -j says. One that misses its target does not stop the others.
bench: bench-setup
	$(MAKE) -j1 --keep-going $(addprefix bench-,$(BENCHMARKS)) bench-plot

bench-setup: test-models
	scripts/setup_tests.sh
	mkdir -p $(FIGURES)

bench-perception: bench-setup
	$(BIN)/python benchmarks/perception_cost.py --out $(FIGURES)/perception.json

bench-recall: bench-setup
	$(BIN)/python benchmarks/recall_speed.py --sizes $(MEMORIES) $(if $(REUSE),--reuse) \
		--out $(FIGURES)/recall.json

bench-text: bench-setup
	$(BIN)/python -m benchmarks.text_throughput $(addprefix --lines ,$(EGOLIFE_LINES)) \
		--out $(FIGURES)/text.json

bench-interfaces: bench-setup
	$(BIN)/python -m benchmarks.interfaces --sizes $(EGOLIFE_SIZES) --out $(FIGURES)/interfaces.json

bench-startup: bench-setup
	$(BIN)/python benchmarks/startup.py --out $(FIGURES)/startup.json

bench-viewer: bench-setup
	$(BIN)/python benchmarks/viewer_load.py --out $(FIGURES)/viewer.json

bench-peers: bench-setup
	benchmarks/peers/setup.sh
	$(BIN)/python -m benchmarks.peers --size $(lastword $(MEMORIES)) --out $(FIGURES)/peers.json

bench-graph: bench-setup
	$(BIN)/python -m benchmarks.graph_writes --size $(lastword $(MEMORIES)) --out $(FIGURES)/graph.json

bench-soak: bench-setup
	$(BIN)/python benchmarks/soak.py --out $(FIGURES)/soak.json

bench-live: bench-setup
	$(BIN)/python benchmarks/live.py --minutes $(LIVE_MINUTES) --out $(FIGURES)/live.json

# The download comes first, as the nodes run on a network that leads nowhere.
bench-live-permissive: bench-setup
	$(BIN)/robomem models --fetch --model-set permissive
	$(BIN)/python benchmarks/live.py --minutes 5 --models permissive --out $(FIGURES)/permissive.json

bench-plot: setup
	$(BIN)/python benchmarks/plot.py $(FIGURES) $(FIGURES)/performance.png
