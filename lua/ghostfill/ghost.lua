-- Keeps the ghost text in sync with the buffer.
--
-- Neovim draws it, but asks only after 200 ms and keeps the old suggestion live until then, so a
-- quick accept would corrupt the line. This module intercepts its requests: it asks at once, and
-- after each keystroke gives Neovim only what is left of the suggestion.
local members = require('ghostfill.members')

local api = vim.api
local METHOD = 'textDocument/inlineCompletion'
local INVOKED, AUTOMATIC = 1, 2
-- Lets an auto-pairs plug-in, or a burst of keys, finish first.
local SETTLE_MS = 10

local M = {}

-- For each buffer: the client, Neovim's draw callback, the last request, and the suggestions.
local states = {}

local function current()
  return states[api.nvim_get_current_buf()]
end

local function is_inserting()
  return vim.startswith(api.nvim_get_mode().mode, 'i')
end

local function place()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return { row = row - 1, column = column, tick = vim.b.changedtick }
end

local function contains_in_order(text, wanted)
  local at = 0
  for byte in wanted:gmatch('.') do
    at = text:find(byte, at + 1, true)
    if not at then
      return false
    end
  end
  return true
end

-- The text still to insert at the cursor and the bytes that it replaces; nil if it is stale.
local function remainder(suggestion)
  local here, line = place(), api.nvim_get_current_line()
  local before, after = line:sub(1, here.column), line:sub(here.column + 1)
  local whole, tail = suggestion.before .. suggestion.text, suggestion.tail
  local is_on_course = here.row == suggestion.row
    and #before >= #suggestion.before
    and vim.startswith(whole, before)
    and vim.endswith(after, tail)
  if not is_on_course then
    return nil
  end
  local text, replaced = whole:sub(#before + 1), after:sub(1, #after - #tail)
  local is_new = text:match('%S') and text ~= replaced and #text > #suggestion.closers
  if is_new and contains_in_order(text:match('[^\n]*'), replaced) then
    return text, #replaced
  end
end

local function draw(state)
  local here, line = place(), api.nvim_get_current_line()
  local function position(column)
    return { line = here.row, character = vim.str_utfindex(line, state.client.offset_encoding, column) }
  end
  local items = {}
  state.suggestions = vim.tbl_filter(remainder, state.suggestions)
  for _, suggestion in ipairs(state.suggestions) do
    local text, replaces = remainder(suggestion)
    local range = { start = position(here.column), ['end'] = position(here.column + replaces) }
    table.insert(items, { insertText = text, range = range, command = suggestion.command })
  end
  state.draw(nil, { items = items }, { client_id = state.client.id })
  if #items > 1 then
    state.index = math.min(state.index, #items)
    vim.lsp.inline_completion.select({ count = state.index - 1 })
  else
    state.index = 1
  end
end

local function receive(state, items)
  local line, encoding = api.nvim_get_current_line(), state.client.offset_encoding
  state.index = 1
  state.suggestions = vim.tbl_map(function(item)
    return {
      row = item.range.start.line,
      before = line:sub(1, vim.str_byteindex(line, encoding, item.range.start.character, false)),
      tail = line:sub(vim.str_byteindex(line, encoding, item.range['end'].character, false) + 1),
      text = item.insertText,
      command = item.command,
      closers = item.command.arguments[2] or '',
    }
  end, items)
  draw(state)
end

local function ask(state, kind, is_refresh)
  local here = place()
  if state ~= current() or not is_inserting() then
    return
  end
  if not state.draw then
    state.first_kind = math.min(kind, state.first_kind or kind)
    return
  end
  if kind == AUTOMATIC and vim.deep_equal(here, state.held) then
    return
  end
  -- Keep the rest of a suggestion that is being typed, instead of asking for a new one.
  local is_answered = #state.suggestions > 0 or vim.deep_equal(here, state.asked)
  if kind == AUTOMATIC and is_answered and not is_refresh and not members.new_dot() then
    return
  end
  state.asked = here
  local params = vim.lsp.util.make_position_params(0, state.client.offset_encoding)
  params.context = { triggerKind = kind }
  local function is_fresh()
    return state == current() and state.asked == here and vim.deep_equal(here, place()) and is_inserting()
  end
  members.send(state.client, function()
    if is_fresh() then
      state.client:ghostfill_request(METHOD, params, function(_, result)
        if result and is_fresh() then
          receive(state, result.items)
        end
      end, 0)
    end
  end)
end

--- Ask again, since the suggestion that is showing has grown.
function M.refresh()
  local state = current()
  if state and #state.suggestions > 0 and vim.deep_equal(place(), state.asked) then
    ask(state, AUTOMATIC, true)
  end
end

--- Show nothing here until the user types or moves.
function M.hold()
  local state = current()
  if state then
    state.suggestions, state.held = {}, place()
  end
end

function M.intercept(client)
  client.ghostfill_request = client.request
  function client:request(method, params, handler, buffer)
    local state = states[buffer]
    if method ~= METHOD or not state then
      return self:ghostfill_request(method, params, handler, buffer)
    end
    state.draw = handler
    ask(state, state.first_kind or AUTOMATIC)
    state.first_kind = nil
    return true
  end
end

function M.attach(client, buffer)
  local state = { client = client, suggestions = {}, index = 1 }
  states[buffer] = state
  local group = api.nvim_create_augroup('ghostfill.' .. buffer, {})
  local function on(events, callback)
    api.nvim_create_autocmd(events, { group = group, buffer = buffer, callback = callback })
  end
  on({ 'InsertEnter', 'CursorMovedI', 'TextChangedI', 'TextChangedP' }, function()
    if state.draw and #state.suggestions > 0 then
      draw(state)
    end
    vim.defer_fn(function()
      ask(state, AUTOMATIC)
    end, SETTLE_MS)
  end)
  on({ 'InsertLeave', 'BufLeave' }, function()
    state.suggestions, state.asked = {}, nil
  end)
  on('LspDetach', function(event)
    if event.data.client_id == client.id then
      states[buffer] = nil
      api.nvim_del_augroup_by_id(group)
    end
  end)
  vim.lsp.inline_completion.enable(true, { bufnr = buffer })
end

local function part_of(text, amount)
  if amount == 'word' then
    return text:match('^%s*[%w_\128-\255]+') or text:match('^%s*%S')
  end
  return amount == 'line' and text:match('^%s*[^\n]*') or text
end

--- Insert the suggestion, or its next 'word' or 'line'. Returns false if there is none.
function M.accept(amount)
  local state = current()
  local suggestion = state and state.suggestions[state.index]
  if not (suggestion and is_inserting() and remainder(suggestion)) then
    return false
  end
  local text, replaces = remainder(suggestion)
  local part, here = part_of(text, amount), place()
  -- Closers alone are not left as a suggestion.
  local written = text:sub(1, #text - #suggestion.closers)
  if not written:find('%S', #part + 1) then
    part = text
  end
  local lines = vim.split(part, '\n')
  local replaced = api.nvim_get_current_line():sub(here.column + 1, here.column + replaces)
  -- A partial accept overwrites only the closers that the remaining text would not write again.
  local rest, taken = text:sub(#part + 1), 0
  while not contains_in_order(rest:match('[^\n]*'), replaced:sub(taken + 1)) do
    taken = taken + 1
  end
  api.nvim_buf_set_text(0, here.row, here.column, here.row, here.column + taken, lines)
  lines = rest == '' and vim.split(written, '\n') or lines
  local column = (#lines == 1 and here.column or 0) + #lines[#lines]
  api.nvim_win_set_cursor(0, { here.row + #lines, column })

  if rest == '' then
    state.client:exec_cmd(suggestion.command, { bufnr = 0 })
  end
  suggestion.row, suggestion.text = here.row + #lines - 1, rest
  suggestion.before = api.nvim_get_current_line():sub(1, column)
  state.suggestions = { suggestion }
  draw(state)
  return true
end

--- Ask for whole-gap suggestions, as many as three.
function M.trigger()
  local state = current()
  if state then
    ask(state, INVOKED)
  end
  return state ~= nil
end

--- Show another suggestion, asking for more if there is only one.
function M.cycle(step)
  local state = current()
  if not state or #state.suggestions < 2 then
    return M.trigger()
  end
  state.index = (state.index - 1 + step) % #state.suggestions + 1
  draw(state)
  return true
end

return M
