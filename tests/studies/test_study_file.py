from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxenet.studies import Study

SAMPLE = Path(__file__).parent / "samples" / "study-1.toml"
CLEAN = SAMPLE.read_text()


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "study.toml").write_bytes(text.encode(encoding))
        return Study.read(tmp_path / "study.toml")

    return read


def test_a_version_1_file_opens():
    study = Study.read(SAMPLE)
    assert study.task == "tune"
    assert study.axes == {"delta": [0.5, 0.7, 1.0], "snr": [0.5, 10]}
    assert study.fixed["upper"] == float("inf") and study.fixed["n"] == 60


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("bernoulli", "Bernoulli").replace("n = 60", "n = 6e1"),
    ],
    ids=["bom", "crlf", "both", "cr", "spelling"],
)
def test_a_file_as_people_save_it(read, text):
    assert read(text) == Study.read(SAMPLE)


def test_another_encoding_is_refused(read):
    with pytest.raises(ValueError, match="save it again as UTF-8"):
        read(CLEAN, "utf-16")


def test_ranges(read):
    ranges = CLEAN.replace("[0.5, 0.7, 1.0]", "{from = 0.1, to = 0.5, points = 5}")
    study = read(ranges.replace("n = 60", "n = {from = 10, to = 1000, points = 3, log = true}"))
    assert study.axes["delta"] == [0.1, 0.2, 0.3, 0.4, 0.5]
    assert study.axes["n"] == [10, 100, 1000]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("kappa", "kapa", r"'kapa' in \[model\]: the nearest is 'kappa'"),
        ("trials", "Trails", "the nearest is 'trials'"),
        ("lower", "lambda1", "the nearest is 'l1'"),
        ("snr", "SNR-dB", "the nearest is 'snr_db'"),
        ("[simulate]", "[simulation]", "the nearest is 'simulate'"),
        ("version", "verison", "the nearest is 'version'"),
        ("seed", "l1", r"belongs in \[predict\]"),
        ("[model]", "", r"belongs in \[model\]"),
        ("[model]", "[[model]]", "one table"),
        ("version = 1", "", "version = 1"),
        ("version = 1", "version = true", "version = 1"),
        ("version = 1", "version = 2\nnovelty = 3", "newer boxenet"),
        ("[tune]", "[predict]\n[tune]", "exactly one"),
        ("[tune]", "[required_delta]", "needs mse"),
        ("[tune]", "[required_delta]\nmse = 0.01", "cannot sweep"),
        ("n = 60", "n = 60.5", "n must be a whole number"),
        ("kappa = 0.1", "kappa = 0,1", "line 5"),
        ("kappa = 0.1", "kappa\u00a0= 0.1", r"line 5.*kappa\\xa0= 0.1"),
        ("kappa = 0.1", 'kappa = "0.1"', "kappa must be a number"),
        ("kappa = 0.1", "kappa = true", "kappa must be a number"),
        ("kappa = 0.1", "kappa = nan", "kappa must be a number"),
        ("kappa = 0.1", "kappa = 1" + "0" * 400, "kappa must be a number"),
        ("kappa = 0.1", "kappa = []", "kappa is an empty list"),
        ("kappa = 0.1", "kappa = [[0.1]]", "kappa must be a number"),
        ("kappa = 0.1", "kappa = {from = 0, to = 1, point = 3}", "the nearest is 'points'"),
        ("kappa = 0.1", "kappa = {from = 0, to = 1, points = 3, log = true}", "positive"),
        ("kappa = 0.1", "kappa = {from = 0, to = 1, points = 1e12}", "limit"),
        ("kappa = 0.1", "kappa = {from = 0, to = 1, points = 200_000}", "1,200,000 rows"),
        ("[simulate]", "threshold = 0.1\n[simulate]\nthreshold = 0.2", "give it once"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(read, old, new, cause):
    with pytest.raises(ValueError, match=rf"study\.toml.*{cause}"):
        read(CLEAN.replace(old, new))


@given(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text('[]{}=,."-\n01ex', max_size=3))
def test_any_slip_gives_a_study_or_a_value_error(tmp_path_factory, start, dropped, typed):
    path = tmp_path_factory.getbasetemp() / "slip.toml"
    path.write_text(CLEAN[:start] + typed + CLEAN[start + dropped :])
    try:
        assert Study.read(path).task == "tune"
    except ValueError as error:
        assert str(error).startswith(str(path))
