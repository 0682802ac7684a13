"""`python -m fredbook.benchmark [DEVICE]`."""

import sys

from tabulate import tabulate

from fredbook.benchmark import memory_rows, run_benchmark, speed_rows
from fredbook.experiments.provenance import provenance

if __name__ == "__main__":
    device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    print(*(f"{name}: {value}" for name, value in provenance(device)["hardware"].items()), sep=", ")
    results = run_benchmark(device)
    for rows in (speed_rows(results), memory_rows(results)):
        print(f"\n{tabulate(rows, 'keys', disable_numparse=True)}")
    print(f"\nConvolution throughput: {results['convolution_gflops']:.0f} GFLOP/s")
    built = results["compile_seconds"]
    print("No C++ compiler: ran eagerly" if built is None else f"Compilation, once: {built:.1f} s")
