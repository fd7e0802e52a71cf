-- After a dot, asks the buffer's other language servers for the members, and tells Ghostfill.
local METHOD = 'textDocument/completion'
-- A later answer still helps the next keystroke.
local WAIT_MS = 80
local MOST_NAMES = 1000
local KINDS = vim.lsp.protocol.CompletionItemKind
local NOT_MEMBERS = { [KINDS.Text] = true, [KINDS.Keyword] = true, [KINDS.Snippet] = true }

local M = {}

local last_place

local function names_in(result)
  local names = {}
  for _, item in ipairs(result.items or result) do
    local name = (item.filterText or item.label):match('^[%s.]*([%a_][%w_]*)')
    if name and not NOT_MEMBERS[item.kind] and #names < MOST_NAMES then
      table.insert(names, name)
    end
  end
  return names
end

--- Calls `done` once: when the members have been sent, or there are none to wait for.
function M.send(ghostfill, done)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local line = vim.api.nvim_get_current_line()
  local lead = line:sub(1, column):match('^(.*[%w_)%]?]%.)[%w_]*$')
  local place = lead and { vim.api.nvim_get_current_buf(), row, lead }
  local clients = vim.lsp.get_clients({ bufnr = 0, method = METHOD })
  if not place or vim.deep_equal(place, last_place) or #clients == 0 then
    return done()
  end
  last_place = place

  local function after_dot(client)
    local character = vim.str_utfindex(line, client.offset_encoding, #lead)
    local document = { uri = vim.uri_from_bufnr(place[1]) }
    return { textDocument = document, position = { line = row - 1, character = character } }
  end
  local waiting, names = #clients, {}
  local function finish()
    done = done and done() and nil
  end
  for _, client in ipairs(clients) do
    client:request(METHOD, after_dot(client), function(_, result)
      -- A list that is cut short would steer away from the members that it lacks.
      if result and not result.isIncomplete and last_place == place then
        vim.list_extend(names, names_in(result))
        ghostfill:notify('ghostfill/members', vim.tbl_extend('error', after_dot(ghostfill), { names = names }))
      end
      waiting = waiting - 1
      if waiting == 0 then
        finish()
      end
    end, 0)
  end
  vim.defer_fn(finish, WAIT_MS)
end

return M
