"""Runs the Deployment Manager template that request.json names, and prints its configuration."""

import contextlib
import importlib.util
import json
import os
import runpy
import sys
import traceback
import types
from typing import Any

# Keep this equal to MISSING_MODULE_STATUS in python.rs.
MISSING_MODULE_STATUS = 69


def generate(request: dict[str, Any]) -> str:
    """Returns the template's configuration as YAML or JSON."""
    path = os.path.abspath(request["path"])
    sys.path[:0] = [os.path.dirname(path), os.getcwd(), os.path.abspath("../imports")]
    scope = runpy.run_path(path)
    entry = scope.get("GenerateConfig") or scope.get("generate_config")
    if entry is None:
        raise NameError("the template defines neither GenerateConfig nor generate_config")
    config = entry(types.SimpleNamespace(**request["context"]))
    return config if isinstance(config, str) else json.dumps(config, ensure_ascii=False)


def main() -> None:
    """Prints the configuration, or exits with the file and line at which the template failed."""
    with open("request.json", encoding="utf-8") as file:
        request = json.load(file)
    os.chdir("files")
    top = os.getcwd() + os.sep
    try:
        with contextlib.redirect_stdout(sys.stderr):
            config = generate(request)
    except Exception as error:  # A template may raise anything.
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing in ("yaml", "jinja2") and importlib.util.find_spec(missing) is None:
            advice = "install it, or set CHARTHOUSE_PYTHON"
            print(f"python3 is missing the module {missing}; {advice}", file=sys.stderr)
            sys.exit(MISSING_MODULE_STATUS)
        location = request["path"]
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename.startswith(top):
                location = f"{frame.filename[len(top) :]}:{frame.lineno}"
        sys.exit(f"{location}: {type(error).__name__}: {error}")
    sys.stdout.write(config)


if __name__ == "__main__":
    main()
