"""Adds up a folder of JUnit reports, and says why tests were skipped."""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def main(folder: Path) -> None:
    passed = 0
    failed: list[str] = []
    skipped: Counter[str] = Counter()
    for report in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            name = case.get("name", "")
            if report.stem == "ctest" and (folder / f"{name}.xml").exists():
                # Its tests are counted one by one, unless it failed after they had all passed.
                own = ElementTree.parse(folder / f"{name}.xml")
                if case.find("failure") is None or own.find(".//failure") is not None:
                    continue
            if case.find("failure") is not None or case.find("error") is not None:
                failed.append(f"{case.get('classname')} {name}")
            elif (skip := case.find("skipped")) is not None:
                # GoogleTest puts the file and line before the reason.
                reason = re.sub(r"\A\S+:\d+\n", "", skip.get("message", "")).partition("\n")[0]
                skipped[name if not reason or reason.startswith("SKIP_") else reason] += 1
            else:
                passed += 1
    for reason, count in skipped.most_common():
        print(f"skipped {count}: {reason}")
    for name in failed:
        print(f"FAILED {name}")
    print(f"{passed} passed, {len(failed)} failed, {skipped.total()} skipped")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
