"""Logs on standard error: a JSON object a line, or plain text on a terminal. A record's `extra` becomes fields."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

from densitas_service.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
    if record.exc_info and (error := record.exc_info[1]):
        # An exception's message may quote a user's rows, so only its type and its stack are kept.
        fields |= {"exception": type(error).__name__, "stack": "".join(traceback.format_tb(error.__traceback__))}
    return fields


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        return orjson.dumps(entry | _fields(record), default=str).decode()


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        stack = fields.pop("stack", "")
        # repr escapes control characters, which a caller could otherwise send to the terminal.
        pairs = " ".join(f"{name}={value!r}" for name, value in fields.items())
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {record.getMessage()}  {pairs}"
        return f"{line}\n{stack}".rstrip()


def configure(settings: Settings) -> None:
    text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if text else JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("densitas").setLevel(settings.log_level.upper())
    # DBOS prints in its own format unless its logger already has a handler.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
