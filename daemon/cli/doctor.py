"""`ghostfill doctor`"""

import typer

from ghostfill.daemon.cli import options
from ghostfill.daemon.cli.doctor_checks import Severity, examine
from ghostfill.daemon.privacy.anonymous import anonymise


def doctor(model: options.Model = None, device: options.Device = None) -> None:
    """Check the install, the model and the set-up. The output is safe to put in a bug report."""
    has_failed = False
    for finding in examine(model=model, device=device):
        has_failed |= finding.severity is Severity.FAIL
        fix = f"\n{'':17}Fix: {finding.fix}" if finding.fix else ""
        line = f"{finding.severity:5} {finding.subject:11}{finding.text}{fix}"
        print(anonymise(line), flush=True)
    raise typer.Exit(has_failed)
