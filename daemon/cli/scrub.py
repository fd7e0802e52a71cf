"""`ghostfill scrub`"""

from collections import Counter

from ghostfill.daemon.cli.logs import Events, chosen_files
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.events.rewrite import scrub_file
from ghostfill.daemon.events.scrub import Scrubber
from ghostfill.daemon.link.errors import UserError

_TAKEN = {
    True: "secrets",
    "masked": "literals, and text that is not known to be code,",
    False: "all code, since log_code is off,",
}


def scrub(events: Events = None) -> None:
    """Rewrite the events log under today's privacy rules. This cannot be undone."""
    settings = load_settings(find_folders().config_file)
    # A mistyped privacy setting counts as `log_code = false`, which would erase all code.
    if settings.notes:
        raise UserError("Nothing was scrubbed, since that cannot be undone. Correct the settings.")
    scrubber, counts, unread = Scrubber(settings.secret_files), Counter[str](), []
    for path in chosen_files(events):
        try:
            counts += (found := scrub_file(path, scrubber, settings.log_code))
        except FileNotFoundError:
            continue  # retention took it meanwhile
        except OSError as error:
            raise UserError(f"Cannot scrub {path}, which is unchanged: {error.strerror}") from error
        unread += [f"{found['left']:,} in {path}"] if found["left"] else []
    taken = _TAKEN[settings.log_code]
    print(f"Took {taken} out of {counts['changed']:,} of {counts['lines']:,} lines.")
    if torn := counts["torn"]:
        print(f"Records that a crash had cut short were emptied: {torn:,}.")
    if unread:
        raise UserError(
            f"Code may remain in lines that are no records of this version: {', '.join(unread)}. "
            f"They are unchanged. `ghostfill stats` names them."
        )
