"""Times the kernels of twins.cu on a GPU, and prints each gain beside the audit's prediction.

python3 bench/audit/measure.py [PERCH]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("twins.cu")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def main() -> None:
    perch = sys.argv[1] if len(sys.argv) > 1 else SOURCE.parents[2] / "build/perch"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "twins")
        output_of("nvcc", "-O2", "-arch=native", SOURCE, "-o", program)
        device, *times = output_of(program).splitlines()
    audit = json.loads(output_of(perch, "audit", SOURCE, "--json", "--arch", device.split()[0]))
    findings = {kernel["name"]: kernel["findings"] for kernel in audit["kernels"]}
    print(f"{device}\n{'kernel':12}{'finding':20}{'us':>8}{'mended':>8}  measured  predicted")
    for name, found, mended in map(str.split, times):
        finding = next(iter(findings[name]), {"kind": "none", "factor": 1})
        print(
            f"{name:12}{finding['kind']:20}{found:>8}{mended:>8}"
            f"{float(found) / float(mended):10.2f}{finding['factor']:11.1f}"
        )


if __name__ == "__main__":
    main()
