"""Helpers for the tests of a client's settings."""

import json
import re


def run_doctor(repository, status=0, **options):
    return repository.run("doctor", "--json", status=status, **options).json


def find_diagnostic(repository, words, status=0, **options):
    (found,) = [row for row in run_doctor(repository, status, **options) if words in row["message"]]
    return found


def update_settings(repository, file, **values):
    repository.write(file, json.dumps({**json.loads(repository.read(file)), **values}))


def run_suggested_fix(repository, fix):
    repository.sh(re.search("`(.*?)`", fix)[1])
