"""The task approvals that wait in the work tree for the commit that has their work."""

from gate.core import records
from gate.core.models import RECORDS_DIRECTORY
from gate.core.records import Record
from gate.git.files import read_file
from gate.git.removed_records import try_parse_record
from registry.workspace.git_reader import get_status
from registry.workspace.project import Project


def read_uncommitted_records(project: Project, contract_id: str = "") -> list[Record | None]:
    """Return the records that differ from HEAD, by default of every contract.

    None stands for one that is deleted or invalid.
    """
    directory = records.get_directory(contract_id) if contract_id else RECORDS_DIRECTORY
    root, prefix = project.repository.worktree_root, project.prefix
    return [
        try_parse_record(
            file.removeprefix(prefix), read_file(f"{root}/{file}", records.MAX_RECORD_BYTES)
        )
        for file in get_status(project.repository, [prefix + directory])
    ]
