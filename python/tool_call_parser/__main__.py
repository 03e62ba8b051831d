"""The entry point of `tool-call-parser` and `python -m tool_call_parser`."""

import sys
from importlib.util import find_spec


def main() -> None:
    missing = [library for library in ("click", "rich") if find_spec(library) is None]
    if missing:
        print(
            f"The command needs {' and '.join(missing)}, from the extra 'cli'. "
            "In a clone of tool-call-parser, run: pip install '.[cli]'. "
            "From a wheel or an index, install 'tool-call-parser[cli]'.",
            file=sys.stderr,
        )
        sys.exit(2)
    from tool_call_parser._cli.commands import command

    command(prog_name="tool-call-parser")


if __name__ == "__main__":
    main()
