"""Ghostfill, a local code-completion daemon.

The command line, settings, HTTP routes and stored formats are public. Every module is private.
"""

import os

# Where Git makes no symbolic links, as on Windows, a checkout has text files in their place.
if os.path.isfile(os.path.join(__path__[0], "daemon")):
    __path__.append(os.path.dirname(os.path.dirname(__path__[0])))
