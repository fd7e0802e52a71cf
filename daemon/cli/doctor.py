"""`ghostfill doctor`"""

import getpass
import re
from pathlib import Path

import typer

from ghostfill.daemon.cli import options
from ghostfill.daemon.cli.doctor_checks import Verdict, examine
from ghostfill.daemon.privacy.redaction import redact


def doctor(model: options.Model = None, device: options.Device = None) -> None:
    """Check the install, the model and the set-up. The output is safe to put in a bug report."""
    has_failed = False
    for finding in examine(model=model, device=device):
        has_failed |= finding.verdict is Verdict.FAIL
        fix = f"\n{'':17}Fix: {finding.fix}" if finding.fix else ""
        line = f"{finding.verdict:5} {finding.subject:11}{finding.text}{fix}"
        print(_anonymise(line), flush=True)
    raise typer.Exit(has_failed)


def _anonymise(text: str) -> str:
    home, user = re.escape(str(Path.home())), re.escape(getpass.getuser())
    text = re.sub(rf"(?<![\w/]){home}(?![\w-])", "~", text) if len(home) > 1 else text
    text = re.sub(rf"(?<=[/\\]){user}(?![\w-])", "USER", text)
    return redact(re.sub(r"(?<=://)(?!127\.0\.0\.1|localhost|HOST)[^/\s:]+", "HOST", text))
