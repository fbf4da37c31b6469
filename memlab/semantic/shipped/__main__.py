"""`python -m memlab.semantic.shipped serve MODEL` and `... prepare HOME MODEL`. Both end when their input does."""

import os
import sys
import threading
from pathlib import Path

from memlab.runtime.faults import explain


def _end_with_input() -> None:
    os.read(0, 1)
    os._exit(1)


def _say_why(kind: type[BaseException], error: BaseException, trace: object) -> None:
    if isinstance(error, Exception):
        print(explain(error))


def main() -> None:
    match sys.argv[1:]:
        case ["serve", model]:
            from memlab.semantic.shipped.encoder import Encoder
            from memlab.semantic.shipped.server import serve

            encoder = Encoder(Path(model))
            serve(encoder.passage, encoder.question)
        case ["prepare", home, model]:
            from memlab.semantic.shipped.models import prepare

            sys.excepthook = _say_why
            threading.Thread(target=_end_with_input, daemon=True).start()
            prepare(Path(home), model)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
