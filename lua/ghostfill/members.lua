-- After a dot, asks the buffer's other language servers for the members, and tells Ghostfill.
local METHOD = 'textDocument/completion'
-- A later answer still helps the next keystroke.
local WAIT_MS = 80
local MOST_NAMES = 1000
-- A server that limits its lists stops at a round number, as clangd does at 100.
local ROUND_LIMIT = 50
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

-- Such a list would steer away from the members that it lacks. The mark alone does not tell:
-- Pyright, gopls and rust-analyzer set it on whole lists, to be asked again at the next key.
local function is_cut_short(result)
  return result.isIncomplete and #result.items % ROUND_LIMIT == 0
end

local function other_servers()
  return vim.lsp.get_clients({ bufnr = 0, method = METHOD })
end

--- The dot before the cursor, if there is a server to ask and it has not been asked yet.
function M.new_dot()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local before = vim.api.nvim_get_current_line():sub(1, column)
  local lead = before:match('^(.*[%w_)%]?]%.)[%w_]*$')
  local place = { vim.api.nvim_get_current_buf(), row, lead }
  return lead and not vim.deep_equal(place, last_place) and #other_servers() > 0 and place
end

--- Calls `done` once: when the members have been sent, or there are none to wait for.
function M.send(ghostfill, done)
  local place = M.new_dot()
  if not place then
    return done()
  end
  last_place = place
  local buffer, row, lead = unpack(place)
  local clients = other_servers()

  local function after_dot(client)
    local character = vim.str_utfindex(lead, client.offset_encoding)
    local document = { uri = vim.uri_from_bufnr(buffer) }
    return { textDocument = document, position = { line = row - 1, character = character } }
  end
  local waiting, names = #clients, {}
  local function finish()
    if done then
      done()
      done = nil
    end
  end
  for _, client in ipairs(clients) do
    -- Given 0 for the buffer, Neovim would ask before it has sent the server the dot.
    client:request(METHOD, after_dot(client), function(_, result)
      if result and not is_cut_short(result) and last_place == place then
        vim.list_extend(names, names_in(result))
        ghostfill:notify('ghostfill/members', vim.tbl_extend('error', after_dot(ghostfill), { names = names }))
      end
      waiting = waiting - 1
      if waiting == 0 then
        finish()
      end
    end, buffer)
  end
  vim.defer_fn(finish, WAIT_MS)
end

return M
