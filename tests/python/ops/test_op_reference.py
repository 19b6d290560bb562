import re
import subprocess
from pathlib import Path

from documented import PAGE, ROOT, op_names
from numpy_model import TYPES


def test_the_reference_is_up_to_date():
    command = [ROOT / "build" / "perch", "ops", "--markdown"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert PAGE.read_text() == printed, "run: build/perch ops --markdown > docs/ops.md"


def test_each_op_is_named_by_a_test():
    sources = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    assert len(op_names()) > 100
    assert not op_names() - set(TYPES) - set(re.findall(r"\w+", sources))
