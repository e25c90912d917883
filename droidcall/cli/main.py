"""The `droidcall` command."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from droidcall.cli.commands import COMMANDS, GROUPS
from droidcall.cli.flags import add_options
from droidcall.cli.runners import Function
from droidcall.core.errors import DataError, DroidCallError

_ABOUT = "Build, check and use data that teaches a small model to operate a phone."
_EPILOG = """\
example:
  droidcall build sample --out out

Exit status: 0 done (also with rows set aside), 1 the data has errors, 2 the call or the input
can't be used. `droidcall COMMAND --help` tells more."""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(version("droidcall-mobile-actions"))
        parser.exit()


def _top_parser() -> argparse.ArgumentParser:
    """The parser of `droidcall` itself. It lists the commands, and imports none of them."""
    sections = [_ABOUT]
    for heading, commands in GROUPS.items():
        lines = [f"  {name:10}{command.summary}" for name, command in commands.items()]
        sections.append("\n".join([f"{heading}:", *lines]))
    parser = argparse.ArgumentParser(
        prog="droidcall",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description="\n\n".join(sections),
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.add_argument("command", metavar="COMMAND", choices=COMMANDS, help=argparse.SUPPRESS)
    return parser


def function_of(name: str) -> Function:
    """The public function of a command."""
    package = import_module("droidcall.audit" if name == "audit" else "droidcall")
    function: Function = getattr(package, name)
    return function


def command_parser(name: str) -> argparse.ArgumentParser:
    """The parser of one command's arguments."""
    command = COMMANDS[name]
    parser = argparse.ArgumentParser(
        prog=f"droidcall {name}",
        description=command.summary,
        epilog=f"example:\n  droidcall {name} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_options(parser, vars(function_of(name))["options"])
    if command.has_json:
        parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    if name == "results":
        parser.add_argument("--port", type=int, default=8989, help="For serve. (default: 8989)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    # The collector would scan the modules again and again as they load, and once more at the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    words = sys.argv[1:] if argv is None else argv
    name = _top_parser().parse_args(words[:1]).command
    arguments = vars(command_parser(name).parse_args(words[1:]))
    as_json = arguments.pop("json", False)
    keywords = {key: value for key, value in arguments.items() if value is not None}
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console that isn't UTF-8
    try:
        status = COMMANDS[name].run(function_of(name), keywords, as_json)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except DroidCallError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1 if isinstance(error, DataError) else 2
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        fix = "Check the path." if is_missing else "Check the path, its permissions and free space."
        print(f"error: {error}. {fix}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
