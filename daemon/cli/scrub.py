"""`ghostfill scrub`"""

from collections import Counter

from ghostfill.daemon.cli.logs import Events, chosen_files
from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.events.rewrite import scrub_file
from ghostfill.daemon.events.scrub import Scrubber


def scrub(events: Events = None) -> None:
    """Rewrite the events log under today's privacy rules. This cannot be undone."""
    settings = load_settings(find_folders().config_file)
    scrubber, counts = Scrubber(settings.secret_files), Counter[str]()
    for path in chosen_files(events):
        try:
            counts += scrub_file(path, scrubber, keeps_code=settings.log_code)
        except FileNotFoundError:
            continue  # retention took it meanwhile
        except OSError as error:
            raise UserError(f"Cannot scrub {path}, which is unchanged: {error.strerror}") from error
    taken = "secrets" if settings.log_code else "all code, since log_code is off,"
    print(f"Took {taken} out of {counts['changed']:,} of {counts['lines']:,} lines.")
    if unreadable := counts["unreadable"]:
        print(f"Lines that are no records were searched as plain text: {unreadable:,}.")
