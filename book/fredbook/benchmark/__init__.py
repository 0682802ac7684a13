"""Speed and memory of the fast engine against the plain one. `make bench` prints them."""

from fredbook.benchmark.cases import BATCH, TIMED, WEIGHED, training_step
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json


def run_benchmark(device: str = "cpu", brief: bool = False) -> Json:
    """Measure every case, which takes minutes on a quiet machine; if `brief`, only the first."""
    from fredbook.benchmark import measure  # it needs a Unix, which the rest of fredlib does not

    first = slice(1 if brief else None)
    memory = measure.peak_gigabytes(list(WEIGHED)[first], device)
    timings = measure.time_engines(list(TIMED)[first], device)
    return {**timings, "gigabytes": memory, "compile_seconds": measure.compile_seconds()}


def training_rate(device: str | None) -> float:
    """FLOP/s in a training step of ConvNetD3, from about a second's trial."""
    from fredbook.benchmark import measure

    hardware = Hardware.of(device)
    work = training_step(hardware)
    return (
        3
        * BATCH
        * measure.FLOP_PER_IMAGE
        / min(measure.seconds(work, hardware.device) for _ in range(3))
    )


def speed_rows(results: Json) -> list[dict[str, str]]:
    """The table of speed-ups."""
    return [
        {
            "Work": name,
            "Plain (s)": f"{case['plain']:.3g}",
            "Fast (s)": f"{case['fast']:.3g}",
            "Speed-up": f"{case['plain'] / case['fast']:.1f}×",
            "In float32": f"{case['plain'] / case['float32']:.1f}×",
            "Share of the limit": f"{case['share']:.0%}",
        }
        for name, case in results["seconds"].items()
    ]


def memory_rows(results: Json) -> list[dict[str, str]]:
    """The table of peak memory."""
    return [
        {"Work": name, "Peak (GB)": f"{size:.2f}"} for name, size in results["gigabytes"].items()
    ]
