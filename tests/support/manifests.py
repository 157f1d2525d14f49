"""Generates manifests in random layouts."""

import json

GLOBS = ["src/a/**", "**/*.py", "a b/#x", "é/😀", "x: y", "null", "it's", "[id]/{a,b}", "12"]


def generate_entry(rng, number, indent):
    scope = [json.dumps(glob, ensure_ascii=False) for glob in rng.sample(GLOBS, rng.randint(1, 3))]
    status = rng.choice(["draft", "'draft'", '"Proposed"'])
    if rng.random() < 0.25:
        return [f"- {{id: C-{number}, scope: [{', '.join(scope)}], status: {status}}}"]
    inner = " " * rng.choice([0, 2])
    scopes = [
        [f"scope: [{', '.join(scope)}]"],
        [f"scope: {scope[0]}  # one"],
        ["scope: >-", "  src/folded"],
        ["scope:  # why", *(f"{inner}- {glob}  # each" for glob in scope)],
        ["scope: [", *(f"  {glob}," for glob in scope), "  ]"],
    ]
    status_lines = rng.choice([[f"status: {status}   # é"], ["status: >-", "  draft"]])
    fields = [[f"id: C-{number}"], rng.choice(scopes), status_lines]
    rng.shuffle(fields)
    lines = [line for field in fields for line in field]
    if rng.random() < 0.2:
        return ["-", *("  " + line for line in lines)]
    return ["-".ljust(indent) + lines[0], *(" " * indent + line for line in lines[1:])]


def generate_manifest(rng):
    pad = " " * rng.choice([0, 2, 4])
    lines = [
        "# 😀 first",
        "contract_gate: {protected_paths: [src]}",
        "contracts:" + rng.choice(["", "  # all"]),
    ]
    count = rng.randrange(4)
    for number in range(count):
        lines += [pad + line for line in generate_entry(rng, number, rng.choice([2, 4]))]
        lines += rng.choice([[], [""], ["# between"]])
    if not count:
        lines[-1:] = rng.choice([lines[-1:], ["contracts: []"], ["contracts: ~  # none"], []])
    lines += rng.choice([[], ["", "# next", "other: |", "  text"]])
    if rng.random() < 0.4:
        lines = ["managed:", *("  " + line for line in lines), "user: {}"]
    text = rng.choice(["\n", "\r\n"]).join(lines + rng.choice([[""], [""], []]))
    return text.encode(rng.choice(["utf-8", "utf-8-sig"]))
