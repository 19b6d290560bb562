import functools
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@functools.cache
def why_no_gpu():
    import perch

    try:
        probe = 'pipeline.outputs = ["y"]\ninputs.x = "f32"\nnodes.y = "x + 1"'
        perch.loads(probe, device="cuda")(x=[1.0])
    except perch.Error as error:
        return str(error)
    return None


@pytest.fixture
def gpu():
    """The name of a GPU device. Without one the test skips, or fails under PERCH_REQUIRE_GPU=1."""
    if reason := why_no_gpu():
        (pytest.fail if os.environ.get("PERCH_REQUIRE_GPU") == "1" else pytest.skip)(reason)
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture
def data():
    """The folder of public reference data, which is not part of the repository."""
    folder = Path(os.environ.get("PERCH_DATA_DIR", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no reference data in {folder}; set PERCH_DATA_DIR")
    return folder


@pytest.fixture
def pipelines():
    return ROOT / "configs" / "pipelines"


@pytest.fixture(scope="session")
def eager_profile(tmp_path_factory):
    """A profile under which even short arrays take the window and transposing schedules."""
    path = tmp_path_factory.mktemp("profiles") / "eager.toml"
    path.write_text('format = 1\nbase = "sm_90"\nname = "eager"\n[launch]\nwindow_elements = 0\n')
    return str(path)
