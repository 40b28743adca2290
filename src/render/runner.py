"""Runs one Deployment Manager template, as request.json describes, and prints its config."""

import contextlib
import importlib.util
import json
import os
import runpy
import sys
import traceback
import types
from typing import Any


def generate(request: dict[str, Any]) -> str:
    """Returns the template's config as YAML or JSON."""
    path = os.path.abspath(request["path"])
    sys.path[:0] = [os.path.dirname(path), os.getcwd(), os.path.abspath("../imports")]
    scope = runpy.run_path(path)
    entry = scope.get("GenerateConfig") or scope.get("generate_config")
    if entry is None:
        raise NameError("it defines neither GenerateConfig nor generate_config")
    config = entry(types.SimpleNamespace(**request["context"]))
    return config if isinstance(config, str) else json.dumps(config, ensure_ascii=False)


def main() -> None:
    """Prints the config, or exits with the file and the line of the fault."""
    with open("request.json", encoding="utf-8") as file:
        request = json.load(file)
    os.chdir("files")
    top = os.getcwd() + os.sep
    try:
        with contextlib.redirect_stdout(sys.stderr):
            config = generate(request)
    except Exception as error:  # A template may raise anything.
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        if absent in ("yaml", "jinja2") and importlib.util.find_spec(absent) is None:
            sys.exit(f"python3 lacks the module {absent}")
        place = request["path"]
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename.startswith(top):
                place = f"{frame.filename[len(top) :]}:{frame.lineno}"
        sys.exit(f"{place}: {type(error).__name__}: {error}")
    sys.stdout.write(config)


if __name__ == "__main__":
    main()
