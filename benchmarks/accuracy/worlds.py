"""The worlds. Keep REPORTED and HELD_OUT for measuring `adaptive`, and try changes on the rest."""

from benchmarks.accuracy.faults import Fault
from benchmarks.accuracy.simulate import World

# Name, true effects, experiments, drivers, signal, noise correlation, direct effects.
MOMENTS = [
    World("normal, weak", "normal", 2500, 1, 0.2, 0.7),
    World("normal, strong", "normal", 100, 2, 20, -0.5),
    World("normal, direct", "normal", 1000, 3, 0.5, 0.6, 0.5),
    World("t(3), weak", "t3", 1000, 2, 0.2, -0.8),
    World("t(3), direct", "t3", 2500, 1, 0.3, 0.8, 1.0, controls=False),
    World("t(3), few", "t3", 100, 1, 2, 0.6, 0.5),
    World("sparse, weak", "sparse", 2000, 1, 0.2, 0.8, max_arms=2),
    World("sparse, direct", "sparse", 1000, 3, 0.3, -0.6, 0.3),
    World("sparse, 8 drivers", "sparse", 1500, 8, 0.5, 0.5),
    World("one driver an arm", "axis", 1000, 4, 0.3, 0.7, controls=False),
    World("one driver an arm, direct", "axis", 800, 8, 1, -0.5, 0.7),
    World("sparse, few", "sparse", 100, 1, 5, -0.7, 0.5, direct_follows="noise"),
]

UNITS = [
    World("revenue", "t3", 600, 1, 0.5, 0.8, units="revenue", arm_size=150),
    World("rare events", "t3", 400, 1, 0.5, 0.8, units="binary", arm_size=400),
    World("small arms", "t3", 1000, 2, 0.5, 0.6, 0.5, units="normal", arm_size=15),
    World(
        "varying correlation", "sparse", 800, 2, 0.5, 0.4,
        correlation_spread=0.5, units="normal", arm_size=50,
    ),
    World(
        "growing direct", "t3", 600, 2, 1, 0.7, 0.7,
        direct_follows="strength", units="normal", arm_size=50,
    ),
    World(
        "common direct", "t3", 500, 1, 0.5, 0.7,
        common_direct=0.3, common_lift=0.5, units="normal", arm_size=50,
    ),
    World("hidden direct", "t3", 400, 1, 0.5, 0.7, 0.15, units="normal", arm_size=50),
]  # fmt: skip

REPORTED = MOMENTS + UNITS

A_A = World("A/A", "normal", 400, 1, 0, 0.8, max_arms=2)

TUNING = [
    World("normal, like sizes", "normal", 500, 1, 0.5, 0.8, size_spread=0.5, max_arms=2),
    World("the same, hidden direct", "normal", 500, 1, 0.5, 0.8, 0.22, size_spread=0.5, max_arms=2),
    World("normal, few, direct", "normal", 100, 2, 5, 0.7, 0.5, direct_follows="noise"),
    World("normal, common lift", "normal", 400, 2, 1, 0.7, common_lift=0.7),
    World("t(3), 4 drivers", "t3", 250, 4, 0.3, 0.6),
    World("sparse, few, growing", "sparse", 100, 1, 5, 0.7, 1.0, direct_follows="strength"),
    World("t(3), slightly growing", "t3", 600, 1, 1, 0.7, 0.3, direct_follows="strength"),
    World("sparse, 8 drivers, direct", "sparse", 600, 8, 2, 0.5, 0.5),
    World("ten experiments", "normal", 10, 1, 30, 0.7, 1.0, max_arms=2),
    World("tiny arms", "normal", 1000, 1, 0.7, 0.7, units="normal", arm_size=12, size_spread=0.4),
    World("revenue, sparse", "sparse", 1200, 1, 0.5, 0.7, 0.5, units="revenue", arm_size=100),
    World("events", "t3", 1000, 1, 0.5, 0.9, 0.5, units="binary", arm_size=300, imbalance=0.9),
]  # fmt: skip

LOGGING = Fault("logging", 0.01, 10, 30)
OUTAGES = Fault("outage", 0.02, 4, 15, scatter=0.3)
PRICES = Fault("price", 0.05, 10, 10, two_sided=True)
ROUTE = Fault("route", 0.15, 0.8, 0.8)

BROKEN = [
    World("changed logging", "t3", 1000, 2, 1, 0.7).spoilt(LOGGING),
    World("changed logging, weak", "normal", 1000, 1, 0.7, 0.7).spoilt(LOGGING),
    World("outages", "t3", 1000, 2, 1, 0.7, 0.3).spoilt(OUTAGES),
    World("outages, few tests move", "rare", 1000, 1, 1, 0.7, max_arms=2).spoilt(OUTAGES),
    World("price tests", "t3", 1000, 2, 0.5, 0.7).spoilt(PRICES),
    World("a second route", "t3", 1000, 2, 3, 0.7).spoilt(ROUTE),
    World("slopes that vary", "t3", 1000, 2, 1, 0.7).spoilt(Fault("slopes", 1, 0.25, 0.25)),
]

BROKEN_TUNING = [
    World("logging, 90 tests", "normal", 90, 1, 15, 0.6, size_spread=0, max_arms=2)
    .spoilt(Fault("logging", 0.067, 20, 24)),
    World("logging, sparse", "sparse", 600, 3, 1, -0.5, 0.3)
    .spoilt(Fault("logging", 0.02, 10, 30, two_sided=True)),
    World("logging, very weak", "t3", 2000, 1, 0.2, 0.7, 0.3, max_arms=2).spoilt(LOGGING),
    World("outages on a line", "sparse", 800, 2, 1, 0.6).spoilt(Fault("outage", 0.02, 4, 15)),
    World("outages, 30 tests", "t3", 30, 1, 20, 0.6)
    .spoilt(Fault("outage", 0.1, 4, 15, scatter=0.5)),
    World("small price tests", "t3", 600, 1, 0.5, 0.7, 0.5).spoilt(Fault("price", 0.1, 3, 8)),
    World("a weak second route", "t3", 600, 1, 1, 0.7)
    .spoilt(Fault("route", 0.15, -0.7, -0.7, scatter=0.3)),
    World("a route in 40%, weak", "t3", 300, 1, 2.5, 0.7, size_spread=0, max_arms=2)
    .spoilt(Fault("route", 0.4, 1, 1)),
    World("slopes that vary, weak", "t3", 300, 1, 2.5, 0.7, size_spread=0, max_arms=2)
    .spoilt(Fault("slopes", 1, 0.4, 0.4)),
    World("outages outweigh the movers", "rare", 500, 1, 0.8, 0.7, size_spread=0, max_arms=2)
    .spoilt(Fault("outage", 0.02, 4, 15)),
    World("a route, 100 tests", "normal", 100, 2, 20, -0.5).spoilt(Fault("route", 0.2, 0.5, 0.5)),
    World("a huge unit", "t3", 300, 2, 1, 0.7)
    .spoilt(Fault("huge unit", 0.005, 1e4, 1e5, one_arm=True)),
    World("a tiny variance", "t3", 300, 2, 1, 0.7).spoilt(Fault("tiny variance", 0, 1e3, 1e3)),
]  # fmt: skip

# Other sizes and other kinds, run only to report on the weighting and never to choose it.
HELD_OUT = [
    World("logging falls, 4 drivers", "axis", 700, 4, 2, 0.5)
    .spoilt(Fault("logging", 0.03, -20, -8, one_arm=True)),
    World("logging, 40 tests", "t3", 40, 1, 25, -0.6, 0.5).spoilt(Fault("logging", 0.05, 25, 60)),
    World("mild outages", "normal", 1500, 3, 1, 0.5)
    .spoilt(Fault("outage", 0.04, 3, 8, scatter=0.5, excess=1.2)),
    World("outages, sparse, no controls", "sparse", 1200, 2, 0.7, -0.6, 0.3, controls=False)
    .spoilt(Fault("outage", 0.015, 5, 20, one_arm=True, scatter=0.6, excess=3)),
    World("price rises, revenue", "t3", 400, 1, 2, 0.8, units="revenue", arm_size=150)
    .spoilt(Fault("price", 0.08, 5, 25)),
    World("a route in a quarter", "sparse", 900, 3, 2, 0.5)
    .spoilt(Fault("route", 0.25, -1.2, -0.8)),
    World("unlike arms", "t3", 500, 2, 1.5, 0.7, 0.3)
    .spoilt(Fault("mix", 0.04, 5, 15, two_sided=True)),
    World("garbled rows, 20 tests", "normal", 20, 2, 40, 0.6).spoilt(Fault("garble", 0.1, 20, 50)),
    World("several faults", "t3", 800, 3, 2, 0.6, 0.3).spoilt(
        Fault("logging", 0.01, 15, 40, two_sided=True),
        Fault("outage", 0.01, 5, 12, scatter=0.4),
        Fault("price", 0.03, 6, 14, two_sided=True),
        Fault("huge unit", 0, 3e3, 3e3, one_arm=True),
    ),
    World("a route in a third, weak", "normal", 450, 2, 2, -0.5, 0.2, max_arms=3)
    .spoilt(Fault("route", 0.33, -1.1, -0.9)),
    World("a route in a tenth, weak", "t3", 700, 1, 1.2, 0.6).spoilt(Fault("route", 0.1, 1.3, 1.3)),
    World("slopes that vary, 3 drivers", "t3", 400, 3, 2, 0.5).spoilt(Fault("slopes", 1, 0.3, 0.3)),
    World("outages on a line, few move", "rare", 700, 2, 0.7, -0.5, max_arms=2)
    .spoilt(Fault("outage", 0.025, 5, 18, excess=1.5)),
    World("outages on a line, 250 tests", "rare", 250, 1, 1.5, 0.5, max_arms=3)
    .spoilt(Fault("outage", 0.03, 6, 12, excess=3)),
    World("logging both ways, weak", "normal", 900, 1, 0.6, -0.7, max_arms=3)
    .spoilt(Fault("logging", 0.012, 12, 35, two_sided=True)),
]  # fmt: skip
