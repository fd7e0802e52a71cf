-- On a declaration, asks another language server for its references, and tells Ghostfill.
-- Once the name has been changed, they could no longer be found.
local text = require('ghostfill.text')

local api = vim.api
local REFERENCES = 'textDocument/references'
local REST_MS = 250
local MOST_REFERENCES = 5000

local M = {}

local last_place

--- The name under the cursor or just left of it, with its place in the server's terms.
local function name_at_cursor(client)
  local line, here = api.nvim_get_current_line(), text.cursor()
  local lead = line:sub(1, here.column):match('[%w_\128-\255]*$')
  local start = here.column - #lead
  local position = { line = here.row, character = vim.str_utfindex(line, client.offset_encoding, start) }
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = position }
  return line:sub(start + 1):match('^[%a_\128-\255][%w_\128-\255]*'), params
end

local function is_at(found, params)
  return vim.iter(vim.islist(found) and found or { found }):any(function(each)
    local start, here = (each.targetSelectionRange or each.range).start, params.position
    local is_same_file = vim.uri_to_fname(each.targetUri or each.uri) == vim.uri_to_fname(params.textDocument.uri)
    -- A sigil may stand before the name.
    return is_same_file and start.line == here.line and math.abs(start.character - here.character) <= 1
  end)
end

--- A search is costly, so it waits to hear that this is a declaration, unless a change is coming.
local function ask(send, is_urgent)
  local buffer, tick = api.nvim_get_current_buf(), vim.b.changedtick
  local client = vim.lsp.get_clients({ bufnr = buffer, method = REFERENCES })[1]
  local name, params = name_at_cursor(client or { offset_encoding = 'utf-8' })
  if not (client and name) or vim.deep_equal({ tick, params }, last_place) then
    return
  end
  last_place = { tick, params }
  local is_declaration, found
  local function finish()
    if is_declaration and found then
      local references = vim.tbl_map(function(each)
        return { uri = each.uri, line = each.range.start.line, character = each.range.start.character }
      end, vim.list_slice(found, 1, MOST_REFERENCES))
      send({ uri = params.textDocument.uri, line = params.position.line, name = name, references = references })
    end
  end
  local function search()
    client:request(REFERENCES, vim.tbl_extend('error', params, { context = { includeDeclaration = true } }), function(_, result)
      found = result
      finish()
    end, buffer)
  end
  client:request('textDocument/definition', params, function(_, result)
    is_declaration = result and is_at(result, params)
    if is_declaration and not is_urgent and api.nvim_buf_is_valid(buffer) and vim.b[buffer].changedtick == tick then
      search()
    end
    finish()
  end, buffer)
  if is_urgent then
    search()
  end
end

function M.attach(buffer, group, is_on, send)
  local moves = 0
  api.nvim_create_autocmd('CursorMoved', {
    group = group,
    buffer = buffer,
    callback = function()
      moves = moves + 1
      local this = moves
      vim.defer_fn(function()
        if this == moves and is_on() and api.nvim_get_current_buf() == buffer and api.nvim_get_mode().mode == 'n' then
          ask(send, false)
        end
      end, REST_MS)
    end,
  })
  api.nvim_create_autocmd('ModeChanged', {
    group = group,
    buffer = buffer,
    callback = function()
      if vim.v.event.new_mode == 'no' and vim.v.operator == 'c' and is_on() then
        ask(send, true)
      end
    end,
  })
end

return M
