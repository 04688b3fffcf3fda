"""The method's constants were chosen on `TUNING`, and none on `HELD_OUT`."""

from benchmarks.selection.simulate import World

TUNING = {
    "base": World(),
    "small": World(30, 400, 3),
    "large": World(150, 1500, 5),
    "thin": World(150, 400, slope=0.3),
    "own noise": World(slope=0.1, echo_noise=False),
    "strong": World(40, 600, slope=0.7),
    "echoes never pushed": World(40, 600, slope=0.7, echo_pushed=0),
    "chains": World(
        tests=500, chains=True, echo_causes=True, most_arms=4, size_spread=1, novelty=0.5
    ),
    "misleading units": World(
        40, 600, slope=0.3, echo_causes=True, echo_noise=False, twin=0.6, echo_pushed=0.03
    ),
    "broken": World(mislogged=0.01, outages=0.02, price_tests=0.05),
    "narrow outages": World(40, 500, slope=0.25, outages=0.02, outage_reach=0.1),
    "causes mislogged": World(40, 500, slope=0.25, mislogged=0.01, mislogs_causes=True),
    "absent": World(slope=0.3, absent=0.4),
    "dense": World(40, 500, 2, slope=0.5, pushes=0, factors=4, factor=3),
    "spillover": World(slope=0.3, spillover=0.1),
    "weak": World(40, 800, slope=0.3, push=1),
    "slopes vary": World(40, 600, slope=0.4, slope_spread=0.5),
    "many pushes": World(40, 500, pushes=10, push=2),
    "few tests work": World(30, 1000, 3, slope=0.5, active=0.08),
    "no cause": World(40, 500, 0),
    "no cause, twin": World(30, 500, 0, twin=0.8, push=1),
    "no cause, factor": World(30, 500, 0, factors=1, factor=0.7, push=2),
    "no cause, broken": World(40, 500, 0, mislogged=0.01, outages=0.02, price_tests=0.05),
}

HELD_OUT = {
    "30 candidates": World(30, 500, 3, slope=0.14, echo=(0.3, 0.9), keenness=0.5, direct=0.4),
    "80, chains, 3 arms": World(
        80, 1000, slope=0.13, chains=True, echo_pushed=0.2, most_arms=3, size_spread=0.7
    ),
    "150, echoes act too": World(
        150, 1500, 5, slope=0.18, echo_causes=True, keenness=0.45, outcome_keenness=0.7
    ),
    "50, own noise": World(50, 700, slope=0.18, push=4, echo=(0.5, 1.2), echo_noise=False),
    "60, some absent": World(60, 900, slope=0.18, absent=0.3, novelty=0.3),
    "70, broken tests": World(
        70, 900, slope=0.17, mislogged=0.015, outages=0.015, price_tests=0.04
    ),
    "50, faults that mimic": World(
        50, 800, slope=0.2, outages=0.015, outage_reach=0.25, mislogged=0.005, mislogs_causes=True
    ),
    "no cause": World(50, 600, 0, keenness=0.5, outcome_keenness=0.7),
    "no cause, broken": World(
        100, 900, 0, twin=0.6, size_spread=0.8, outages=0.01, price_tests=0.03, mislogged=0.02
    ),
}

# For `--scale`.
WIDEST = World(500, 2000, 5, slope=0.3)
