# What the Python shims of both clouds start with. They are run with -c.

import sys

# -c puts the function's folder first, where its files could shadow the modules imported here.
sys.path[:] = [folder for folder in sys.path if folder]

import json
import os


def await_briefing(installed):
    """Waits until the function's code is there, and returns whether a debugger may attach."""
    briefing = json.loads(sys.stdin.buffer.readline())
    os.environ.update(briefing["env"])
    if "inspectPort" not in briefing:
        return False
    before = sys.path[:]
    sys.path += installed
    # A breakpoint is set in the source, and the function runs an unpacked copy.
    os.environ["PATHS_FROM_ECLIPSE_TO_PYTHON"] = json.dumps([[briefing["source"], os.getcwd()]])
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    try:
        import debugpy

        debugpy.listen(("127.0.0.1", briefing["inspectPort"]))
        return True
    except (ImportError, RuntimeError) as error:
        print(f"No debugger can attach ({error}). It needs a free port, and: pip install debugpy")
        return False
    finally:
        sys.path[:] = before


