"""Taking the user's name, hosts and secrets out of a text for a bug report."""

import getpass
import re
from pathlib import Path

from ghostfill.daemon.privacy.redaction import redact


def anonymise(text: str) -> str:
    home, user = re.escape(str(Path.home())), re.escape(getpass.getuser())
    text = re.sub(rf"(?<![\w/]){home}(?![\w-])", "~", text) if len(home) > 1 else text
    text = re.sub(rf"(?<=[/\\]){user}(?![\w-])", "USER", text)
    return redact(re.sub(r"(?<=://)(?!127\.0\.0\.1|localhost|HOST)[^/\s:]+", "HOST", text))
