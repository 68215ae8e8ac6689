"""`python -m taskboard`: serve until Ctrl-C."""

import argparse

import uvicorn

from .app import create_app
from .faults import FAULTS

listing = (
    f"  {name:<25}{fault.operation}: {fault.description}{'' if fault.in_spec else ' (not visible from the spec)'}"
    for name, fault in FAULTS.items()
)
parser = argparse.ArgumentParser(
    "python -m taskboard", epilog="faults:\n" + "\n".join(listing), formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("--port", type=int, default=8000)
parser.add_argument("--fault", action="append", default=[], choices=FAULTS, metavar="NAME", help="turn a fault on")
arguments = parser.parse_args()
uvicorn.run(create_app(arguments.fault), host="127.0.0.1", port=arguments.port)
