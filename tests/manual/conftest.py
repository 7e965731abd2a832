import matplotlib.pyplot as plt
import pytest


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working directory, with no figure left open afterwards."""
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    plt.close("all")
