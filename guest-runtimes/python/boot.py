"""The first code that the guest runs. It gets the runner's sources from the host and imports them as `_fuelbox`.

Every module of the runner is loaded now and lives in the image, so a saved session carries its own runner.
"""

import builtins
import json
import sys
from typing import Any

import _host

# The number of the message JOB. The module that defines it, `_fuelbox.protocol`, is part of the reply.
JOB = 0


def import_runner() -> None:
    sources = json.loads(_host.call((JOB, b"")))
    importer: dict[str, Any] = {"__name__": "boot", "__builtins__": vars(builtins).copy()}
    exec(compile(sources["_fuelbox/importer.py"], "<fuelbox boot>", "exec"), importer)
    importer["import_all"](importer["compile_all"](sources))


import_runner()
sys.modules["_fuelbox.lifecycle.main"].boot()
