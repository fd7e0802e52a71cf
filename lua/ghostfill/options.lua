-- The options of setup(), and those of them that the server is sent.
local M = {}

local defaults = {
  root_markers = { '.git', '.hg', 'pyproject.toml', 'package.json', 'go.mod', 'Cargo.toml' },
  manual_only = false,
  next_edit = true,
  disabled_languages = {},
  keys = {
    accept = '<Tab>',
    accept_word = '<M-Right>',
    accept_line = '<M-Down>',
    next = '<M-]>',
    previous = '<M-[>',
    trigger = '<M-\\>',
    hide = '<C-]>',
    dismiss = '<Esc>',
  },
}
-- The last four follow config.toml unless they are given.
local WITHOUT_DEFAULT = { 'cmd', 'bundle', 'suggest_in_comments', 'suggest_in_strings', 'max_lines', 'length' }

function M.with_defaults(given)
  return vim.tbl_deep_extend('force', defaults, given)
end

function M.unknown_in(given)
  local names = {}
  for name in pairs(given) do
    if defaults[name] == nil and not vim.list_contains(WITHOUT_DEFAULT, name) then
      table.insert(names, tostring(name))
    end
  end
  for name in pairs(type(given.keys) == 'table' and given.keys or {}) do
    if defaults.keys[name] == nil then
      table.insert(names, 'keys.' .. name)
    end
  end
  table.sort(names)
  return names
end

function M.for_server(options, is_paused)
  return {
    paused = is_paused,
    manualOnly = options.manual_only,
    nextEdit = options.next_edit,
    disabledLanguages = options.disabled_languages,
    suggestInComments = options.suggest_in_comments,
    suggestInStrings = options.suggest_in_strings,
    maxLines = options.max_lines,
    length = options.length,
  }
end

return M
