from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's data, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """The folder of the default store, new for each test."""
    folder = tmp_path / "store"
    monkeypatch.setenv("KGTOOL_STORE", str(folder))
    return folder
