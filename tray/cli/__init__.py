"""The command line. Each command imports what it needs when it runs, so that `status` stays quick."""

import importlib
import sys
from collections.abc import Sequence

from ...core.base.errors import TrayError, explain
from . import output
from .parser import parse


def main(arguments: Sequence[str] | None = None) -> int:
    output.prepare()
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments)
        module, _, function = options.handler.partition(".")
        said = getattr(importlib.import_module(f"{__name__}.{module}"), function)(options)
        if isinstance(said, str):
            output.say(said)
        return said if isinstance(said, int) else 0
    except BrokenPipeError:
        output.discard()
        return 0
    except (TrayError, OSError) as error:
        output.warn(explain(error))
        return error.exit_code if isinstance(error, TrayError) else 1
    except KeyboardInterrupt:
        return 130
