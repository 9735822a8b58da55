"""Records a command and reads the result, through the public interface alone."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import jsonschema

from tests.support.commands import LIBRARY, ROOT, checked, leaktrace, run, started


@functools.cache
def _validator(name):
    return jsonschema.Draft202012Validator(json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text()))


def validate(document, schema="report"):
    """Returns `document` if it follows schemas/<schema>.schema.json."""
    _validator(schema).validate(document)
    return document


@dataclass
class Trace:
    """A trace directory. Commands run in its parent."""

    directory: Path

    def _options(self, env=None, **options):
        preload = {"LD_PRELOAD": LIBRARY, "LEAKTRACE_OUTPUT": self.directory, "LEAKTRACE_QUIET": "1"}
        return {"cwd": self.directory.parent, "env": {**preload, **(env or {})}, **options}

    def record(self, command, **options):
        """Runs `command` under the tracer to its end."""
        return run(command, **self._options(**options))

    def recording(self, command, **options):
        """Starts `command` under the tracer: `with trace.recording(...) as process`."""
        return started(command, **self._options(**options))

    def tool(self, verb, *arguments, **options):
        """Runs `leaktrace VERB DIRECTORY ARGUMENTS...`."""
        return leaktrace(verb, self.directory, *arguments, **{"cwd": self.directory.parent, **options})

    def report(self, *arguments):
        """The JSON report, checked against its schema."""
        return validate(json.loads(checked(self.tool("report", "--format", "json", *arguments)).stdout))
