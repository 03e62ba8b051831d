"""Runs the command as users run it."""

import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from support import ROOT

EXAMPLE = ROOT / "examples" / "rollouts.jsonl"
RECORDS = [json.loads(line) for line in EXAMPLE.read_bytes().splitlines()]
COMMAND = [sys.executable, "-m", "tool_call_parser"]
ENVIRONMENT = os.environ | {"COLUMNS": "80", "PYTHONUTF8": "1"}


def run(*arguments, stdin=b"", status=0):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=ENVIRONMENT,
        cwd=ROOT,
    )
    out, errors = (stream.decode().replace("\r\n", "\n") for stream in (done.stdout, done.stderr))
    assert done.returncode == status, errors
    assert "Traceback" not in errors
    return out, errors


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def parsed(*arguments, **options):
    return [json.loads(line) for line in run("parse", *arguments, **options)[0].split("\n")[:-1]]


def printed(subcommand, *arguments, **options):
    return json.loads(run(subcommand, "--json", *arguments, **options)[0])


def screen(*arguments, **options):
    return "\n".join(line.rstrip() for line in run(*arguments, **options)[0].splitlines())


def counts(*arguments, **options):
    report = printed("report", *arguments, **options)
    return report["responses"], report["calls"], {k: n for k, n in report["statuses"].items() if n}


def parquet(records):
    table = records if isinstance(records, pa.Table) else pa.Table.from_pylist(records)
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()
