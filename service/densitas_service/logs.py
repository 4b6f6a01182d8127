"""Logs on standard error: a JSON object a line, or plain text on a terminal. A record's `extra` becomes fields."""

import logging
import os
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from densitas_service.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}
_writes_json = False


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
    if record.exc_info and (error := record.exc_info[1]):
        # An exception's message may quote a user's rows, so only its type and its stack are kept.
        fields |= {"exception": type(error).__name__, "stack": "".join(traceback.format_tb(error.__traceback__))}
    return fields


def _json(logger: str, level: int, message: str, fields: dict[str, Any]) -> bytes:
    severity = logging.getLevelName(level).lower()
    entry = {"time": datetime.now(UTC), "level": severity, "logger": logger, "pid": os.getpid(), "message": message}
    return orjson.dumps(entry | fields, default=str)


def event(logger: logging.Logger, level: int, message: str, fields: dict[str, Any]) -> None:
    """`logger.log` for the line of each request, where building a LogRecord would cost as much as a small query."""
    if not _writes_json:
        logger.log(level, message, extra=fields)
    elif logger.isEnabledFor(level):
        with suppress(OSError):
            os.write(2, _json(logger.name, level, message, fields) + b"\n")


class JsonFormatter(logging.Formatter):
    """For log collectors."""

    def format(self, record: logging.LogRecord) -> str:
        """The record as a line, with its fields."""
        return _json(record.name, record.levelno, record.getMessage(), _fields(record)).decode()


class TextFormatter(logging.Formatter):
    """For a person at a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        """The record as a line, with its fields."""
        fields = _fields(record)
        stack = fields.pop("stack", "")
        # repr escapes control characters, which a caller could otherwise send to the terminal.
        pairs = " ".join(f"{name}={value!r}" for name, value in fields.items())
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {record.getMessage()}  {pairs}"
        return f"{line}\n{stack}".rstrip()


def configure(settings: Settings) -> None:
    """Send every library's records, and warnings, to standard error."""
    global _writes_json
    _writes_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if _writes_json else TextFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("densitas").setLevel(settings.log_level.upper())
    # DBOS prints in its own format unless its logger already has a handler.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
