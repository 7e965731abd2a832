import json
import warnings
from typing import NamedTuple

import pytest

from boxenet.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert (self.status, self.err) == (0, "")
        return json.loads(self.out, parse_constant=pytest.fail)

    def refusal(self):
        """The one line of an error."""
        assert (self.status, self.out) == (2, "")
        (line,) = self.err.splitlines()
        assert line.startswith("boxenet: error: ")
        return line


@pytest.fixture
def boxenet(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        with warnings.catch_warnings():
            # As outside the tests, the package's own warnings are printed and not raised.
            warnings.filterwarnings("default", module="boxenet")
            return Outcome(main(line.split()), *capsys.readouterr())

    return run
