"""The `memlab` program. Hosts' commands are picked out first, so that they never pay for loading people's."""

import gc
import os
import sys


def main() -> None:
    match sys.argv[1:]:
        case ["hook", *rest] if not {"--help", "-h"} & set(rest):
            gc.disable()  # the process ends in a moment
            from memlab.server.oneshot import hook_once

            # No parser: it would answer a mistake with exit code 2, which blocks the user's prompt.
            options = dict(zip(rest[1::2], rest[2::2], strict=False))
            home = os.environ.get("MEMLAB_HOME") or options.get("--home")
            hook_once(home, next(iter(rest), ""), sys.stdin.buffer.read())
        case _:
            gc.disable()  # nothing that an import makes is garbage
            from memlab import cli

            gc.freeze()
            gc.set_threshold(50_000)
            gc.enable()
            cli.main()


if __name__ == "__main__":
    main()
