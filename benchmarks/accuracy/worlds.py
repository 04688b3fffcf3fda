"""The worlds. Try changes to `adaptive` on TUNING, and keep REPORTED for measuring them."""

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
    World("sparse, 8 drivers, direct", "sparse", 600, 8, 2, 0.5, 0.5),
    World("ten experiments", "normal", 10, 1, 30, 0.7, 1.0, max_arms=2),
    World("tiny arms", "normal", 1000, 1, 0.7, 0.7, units="normal", arm_size=12, size_spread=0.4),
    World("revenue, sparse", "sparse", 1200, 1, 0.5, 0.7, 0.5, units="revenue", arm_size=100),
    World("events", "t3", 1000, 1, 0.5, 0.9, 0.5, units="binary", arm_size=300, imbalance=0.9),
]  # fmt: skip
