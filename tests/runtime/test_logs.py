import json
import subprocess
import sys

PROGRAM = """
import logging
from leftbehind.runtime.logs import configure_logs

configure_logs("capture", "debug")
logging.getLogger("httpx").info("POST /hook?token=hunter2")
try:
    1 / 0
except ZeroDivisionError:
    logging.getLogger("uvicorn.error").exception("100%% %s", "broken")
"""


def test_libraries_log_their_warnings_as_json_and_nothing_less():
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True)

    (line,) = map(json.loads, run.stderr.splitlines())
    assert (line["service"], line["level"], line["event"]) == ("capture", "error", "100% broken")
    assert "ZeroDivisionError" in line["exception"]
