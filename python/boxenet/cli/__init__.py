"""The ``boxenet`` command: arguments in, text and files out."""

import os
import sys
import warnings
from collections.abc import Sequence

from boxenet.cli import commands
from boxenet.cli.arguments import parse

__all__ = ["main"]

_REFUSED, _INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. An error or a warning takes one line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            options = parse(sys.argv[1:] if argv is None else argv)
            status = getattr(commands, options.pop("command"))(**options)
            sys.stdout.flush()
            return status or 0
        except KeyboardInterrupt:
            _say("stopped", "interrupted")
            return _INTERRUPTED
        except BrokenPipeError:
            # The reader has left, as `head` does. Python would complain again when it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            cause = error.strerror or error
            _say("error", f"{error.filename}: {cause}" if error.filename else cause)
        except MemoryError as error:
            _say("error", str(error) or "out of memory")
        except (ValueError, RuntimeError, ImportError) as error:
            _say("error", error)
        return _REFUSED


def _say(kind: str, message: object) -> None:
    print(f"boxenet: {kind}:", *str(message).split(), file=sys.stderr)
