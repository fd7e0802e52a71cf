"""The lines that connect each editor, in the language of its own settings."""

import json
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    program: str
    # Of the HTTP API. It is read only when needed, so that a bad setting stops no other guide.
    address: Callable[[], str]

    @property
    def quoted(self) -> str:
        """A string in JSON, which is one in TOML, Lua and Emacs Lisp too."""
        return json.dumps(self.program, ensure_ascii=False)

    @property
    def for_shell(self) -> str:
        return f'"{self.program}"' if os.name == "nt" else shlex.quote(self.program)


@dataclass(frozen=True)
class Guide:
    summary: str
    lines: Callable[[Installation], str]


def _vscode(own: Installation) -> str:
    return f"""\
// Install the extension's .vsix. To have it use this installation, add to your user settings:
"ghostfill.path": {own.quoted}"""


def _neovim(own: Installation) -> str:
    return f"""\
-- In init.lua, with Ghostfill's repository added as a plug-in. It needs Neovim 0.12.
require('ghostfill').setup({{ cmd = {{ {own.quoted}, 'lsp' }} }})"""


def _copilot_lua(own: Installation) -> str:
    return f"""\
-- In init.lua, with zbirenbaum/copilot.lua installed. Alt+L accepts.
-- Leave accept_word and accept_line unbound: they drop text that is right of the cursor.
local program = {own.quoted}
-- Without that file, it may start GitHub's server.
if vim.fn.executable(program) == 1 then
  require('copilot').setup({{
    server = {{ type = 'binary', custom_server_filepath = program }},
    suggestion = {{ auto_trigger = true }},
    panel = {{ enabled = false }},
  }})
end"""


def _emacs(own: Installation) -> str:
    return f"""\
;; In init.el, with the package copilot installed. Tab accepts, and takes a next edit.
(setq copilot-server-executable {own.quoted}
      ;; Otherwise it sends only a part of a long file.
      copilot-max-char -1)
(require 'copilot)
(require 'copilot-nes)
(add-hook 'prog-mode-hook #'copilot-mode)
(add-hook 'prog-mode-hook #'copilot-nes-mode)
(define-key copilot-completion-map (kbd "TAB") #'copilot-accept-completion)
(define-key copilot-completion-map (kbd "<tab>") #'copilot-accept-completion)"""


def _lsp_mode(own: Installation) -> str:
    return f"""\
;; In init.el, before lsp-mode loads.
(setq lsp-copilot-executable {own.quoted}
      lsp-copilot-enabled t
      lsp-inline-completion-enable t
      lsp-inline-completion-idle-delay 0.1)"""


def _eglot(own: Installation) -> str:
    return f"""\
;; In init.el. eglot runs one server for a mode, so choose a mode that has no other.
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '(lua-mode {own.quoted} "lsp")))"""


def _vim(own: Installation) -> str:
    quoted = "'" + own.program.replace("'", "''") + "'"
    return f"""\
" In your vimrc, with github/copilot.vim installed. Its own terms apply to it.
" If it cannot read this path, it starts GitHub's server instead. So it is kept from loading then.
let g:copilot_command = [{quoted}]
" The name that older versions read.
let g:copilot_agent_command = g:copilot_command
let g:copilot_npx = v:false
if !filereadable(g:copilot_command[0])
  let g:loaded_copilot = 1
endif
" `:Copilot version` should now name ghostfill."""


def _sublime(own: Installation) -> str:
    # Sublime expands variables in a command.
    quoted = json.dumps(own.program.replace("$", "\\$"), ensure_ascii=False)
    return f"""\
// With the packages LSP and LSP-copilot installed, in
// Preferences > Package Settings > LSP > Servers > LSP-copilot:
{{
  "command": [{quoted}, "--stdio"]
}}"""


def _jetbrains(own: Installation) -> str:
    return f"""\
1. Install the plug-in LSP4IJ, 0.20 or newer. It needs an IDE of 2024.2 or later.
2. In Settings > Languages & Frameworks > Language Servers, press +.
3. As the template, choose "Import from custom template...", and then this folder:
   {Path(__file__).resolve().with_name("lsp4ij")}
4. As the command, give:
   "{own.program}" lsp"""


def _zed(own: Installation) -> str:
    return f"""\
// Keep this running: {own.for_shell} serve
// In settings.json:
"edit_predictions": {{
  "provider": "open_ai_compatible_api",
  "open_ai_compatible_api": {{
    "api_url": {json.dumps(own.address().rstrip("/") + "/v1/completions")},
    "model": "any",
    "prompt_format": "qwen"
  }}
}}"""


def _helix(own: Installation) -> str:
    return f"""\
# In languages.toml. For each language, list its usual server too.
[language-server.ghostfill]
command = {own.quoted}
args = ["lsp"]

[[language]]
name = "python"
language-servers = ["pylsp", "ghostfill"]"""


def _kate(own: Installation) -> str:
    server = {"command": [own.program, "lsp"], "highlightingModeRegex": "^Lua$"}
    return f"""\
In Settings > LSP Client > User Server Settings, for a language that has no other server:
{json.dumps({"servers": {"lua": server}}, ensure_ascii=False, indent=2)}"""


def _wrapper(where: str) -> Callable[[Installation], str]:
    """These editors choose the arguments themselves."""

    def lines(own: Installation) -> str:
        if os.name == "nt":
            return f"@rem Save this as a .cmd file. {where}\n@{own.for_shell} --stdio"
        save = "Save this as a file, and make it executable."
        return f"#!/bin/sh\n# {save} {where}\nexec {own.for_shell} --stdio"

    return lines


GUIDES = {
    "vscode": Guide("Ghost text and next edits, with our extension", _vscode),
    "neovim": Guide("Ghost text and next edits, with our plug-in", _neovim),
    "emacs": Guide("Ghost text and next edits, with copilot.el", _emacs),
    "jetbrains": Guide("Ghost text, with LSP4IJ", _jetbrains),
    "vim": Guide("Ghost text, with copilot.vim", _vim),
    "sublime": Guide("Ghost text, with LSP-copilot", _sublime),
    "zed": Guide("Ghost text, over HTTP", _zed),
    "copilot.lua": Guide("Ghost text in Neovim 0.11", _copilot_lua),
    "lsp-mode": Guide("Ghost text in Emacs, with its lsp-copilot", _lsp_mode),
    "qtcreator": Guide(
        "Ghost text, with its Copilot plug-in",
        _wrapper("In Preferences > Copilot, give it as both paths."),
    ),
    "rstudio": Guide(
        "Ghost text, with its Copilot support",
        _wrapper("Give it as `copilot-helper` in rsession.conf."),
    ),
    "helix": Guide("The completion menu", _helix),
    "eglot": Guide("The completion menu in Emacs", _eglot),
    "kate": Guide("The completion menu", _kate),
}
_JETBRAINS = "intellij intellijidea idea pycharm goland webstorm clion rider phpstorm rustrover"
ALIASES = dict.fromkeys((*_JETBRAINS.split(), "rubymine", "androidstudio", "lsp4ij"), "jetbrains")
ALIASES |= {"nvim": "neovim", "code": "vscode", "sublimetext": "sublime", "hx": "helix"}
ALIASES |= {"copilotel": "emacs", "copilotvim": "vim"}
