import json
import logging
import sys

import pytest

from densitas_service.logs import JsonFormatter, TextFormatter


def test_extras_become_fields_of_one_json_line():
    line = JsonFormatter().format(logging.makeLogRecord({"msg": "a\nb", "levelno": logging.INFO, "request_id": "r"}))
    assert "\n" not in line
    assert json.loads(line).items() >= {"message": "a\nb", "level": "info", "request_id": "r"}.items()


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
def test_an_exception_is_logged_without_its_message(formatter):
    cell = "a patient's name"
    try:
        float(cell)
    except ValueError:
        line = formatter.format(
            logging.makeLogRecord(
                {"msg": "failed", "levelname": "ERROR", "levelno": logging.ERROR, "exc_info": sys.exc_info()}
            )
        )
    assert "ValueError" in line
    assert "test_logs.py" in line
    assert "patient" not in line
