"""The verbs of `kgtool review`."""

from kgtool.curation.deciding import Outcome, accept, reject, retract, undo
from kgtool.curation.integrity import IntegrityError
from kgtool.curation.listing import LogRow, ProposalRow, list_proposals, log
from kgtool.curation.sheets import apply, sheet

__all__ = [
    "IntegrityError",
    "LogRow",
    "Outcome",
    "ProposalRow",
    "accept",
    "apply",
    "list_proposals",
    "log",
    "reject",
    "retract",
    "sheet",
    "undo",
]
