"""The file names in an `apply_patch` patch."""

import random

from gate.clients.patch import list_patched_paths


def test_patch_names_its_files_and_nothing_in_its_hunks():
    rng = random.Random(9)
    for _ in range(300):
        lines, expected = ["*** Begin Patch"], []
        for _ in range(rng.randint(1, 4)):
            kind, name = (
                rng.choice(["Add", "Update", "Delete"]),
                rng.choice(["a b", "é: x", "c\fd"]),
            )
            lines.append(f"*** {kind} File: {name}" + rng.choice(["", " "]))
            expected.append(name)
            if kind == "Update" and rng.random() < 0.5:
                lines.append("*** Move to: there")
                expected.append("there")
            marks = {"Add": "+", "Update": "+- ", "Delete": ""}[kind]
            lines += [mark + "*** Delete File: decoy" for mark in marks]
        assert (
            list_patched_paths(rng.choice(["\n", "\r\n"]).join([*lines, "*** End Patch"]))
            == expected
        )
