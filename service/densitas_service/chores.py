"""Background work that is repeated for the life of a process."""

import logging
import threading
import time
from collections.abc import Callable

from densitas_service.errors import UnavailableError

log = logging.getLogger("densitas")


def repeat(chore: Callable[[], None], seconds: float) -> None:
    """Run `chore` now, and again `seconds` after each run, whatever it raises."""

    def loop() -> None:
        while True:
            try:
                chore()
            except UnavailableError:
                time.sleep(1)  # it has been logged; do not flood the log
            except Exception:
                log.exception("a background chore failed")
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
