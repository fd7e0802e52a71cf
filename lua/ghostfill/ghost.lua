-- Keeps the ghost text in sync with the buffer.
--
-- Neovim draws it, but asks only after 200 ms and keeps the old suggestion live until then, so a
-- quick accept would corrupt the line. This module intercepts its requests: it asks at once, and
-- after each keystroke gives Neovim only what is left of the suggestion.
local members = require('ghostfill.members')
local menus = require('ghostfill.menus')
local typing = require('ghostfill.typing')

local api = vim.api
local METHOD = 'textDocument/inlineCompletion'
local INVOKED, AUTOMATIC = 1, 2
-- Lets an auto-pairs plug-in, or a burst of keys, finish first.
local SETTLE_MS = 10
-- `\>` also ends a word where the script changes, as between Chinese and Latin letters.
local WORD = vim.regex([[^\%(\k\{-1,}\>\|\S\)]])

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
  for _, suggestion in ipairs(menus.is_open() and {} or state.suggestions) do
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
  if state ~= current() or not is_inserting() or menus.is_open() then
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

local function drop(state)
  if #state.suggestions > 0 then
    state.client:notify('ghostfill/dismiss', { uri = vim.uri_from_bufnr(state.buffer) })
  end
  state.suggestions, state.asked = {}, nil
  -- This is how Neovim lets its ghost text be cleared in any mode.
  vim.lsp.inline_completion.get({ bufnr = state.buffer, on_accept = function() end })
end

local function update(state)
  if state.draw and #state.suggestions > 0 then
    draw(state)
  end
  vim.defer_fn(function()
    ask(state, AUTOMATIC)
  end, SETTLE_MS)
end

local function visible()
  local state = current()
  local suggestion = state and state.suggestions[state.index]
  return suggestion and is_inserting() and not menus.is_open() and remainder(suggestion) and suggestion
end

function M.is_visible()
  return visible() and true or false
end

--- Hide the suggestion until the user types or moves. Returns false if there is none.
function M.dismiss()
  if not visible() then
    return false
  end
  drop(current())
  M.hold()
  return true
end

function M.watch(group)
  local function with_current(action)
    return function()
      if current() then
        action(current())
      end
    end
  end
  menus.watch(group, with_current(update))
  -- Ctrl-C fires no InsertLeave.
  api.nvim_create_autocmd('ModeChanged', { group = group, pattern = 'i*:[^i]*', callback = with_current(drop) })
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
  local state = { client = client, buffer = buffer, suggestions = {}, index = 1 }
  states[buffer] = state
  local group = api.nvim_create_augroup('ghostfill.' .. buffer, {})
  local function on(events, callback)
    api.nvim_create_autocmd(events, { group = group, buffer = buffer, callback = callback })
  end
  on({ 'InsertEnter', 'CursorMovedI', 'TextChangedI', 'TextChangedP' }, function()
    update(state)
  end)
  on({ 'WinLeave', 'BufLeave' }, function()
    drop(state)
  end)
  on('LspDetach', function(event)
    if event.data.client_id == client.id then
      states[buffer] = nil
      api.nvim_del_augroup_by_id(group)
    end
  end)
  vim.lsp.inline_completion.enable(true, { bufnr = buffer })
  -- What was typed while the server started would get no suggestion until the next key.
  -- On a second attach, Neovim starts to listen only after the callbacks scheduled here have run.
  vim.defer_fn(function()
    if state == current() and is_inserting() then
      api.nvim_exec_autocmds('CursorMovedI', { buffer = buffer, modeline = false })
    end
  end, SETTLE_MS)
end

local function part_of(text, amount)
  if amount == 'word' then
    local space = text:match('^%s*')
    return text:sub(1, #space + select(2, WORD:match_str(text:sub(#space + 1))))
  end
  return amount == 'line' and text:match('^%s*[^\n]*') or text
end

--- Insert the suggestion, or its next 'word' or 'line'. Returns false if there is none.
function M.accept(amount)
  local state, suggestion = current(), visible()
  if not suggestion then
    return false
  end
  local text, replaces = remainder(suggestion)
  local part, here = part_of(text, amount), place()
  -- Closers alone are not left as a suggestion.
  local written = text:sub(1, #text - #suggestion.closers)
  if not written:find('%S', #part + 1) then
    part = text
  end
  local replaced = api.nvim_get_current_line():sub(here.column + 1, here.column + replaces)
  -- A partial accept overwrites only the closers that the remaining text would not write again.
  local rest, taken = text:sub(#part + 1), 0
  while not contains_in_order(rest:match('[^\n]*'), replaced:sub(taken + 1)) do
    taken = taken + 1
  end
  typing.insert(part, replaced:sub(1, taken), rest == '' and suggestion.closers or '')
  if rest == '' then
    state.client:exec_cmd(suggestion.command, { bufnr = 0 })
  end
  here = place()
  suggestion.row, suggestion.text = here.row, rest
  suggestion.before = api.nvim_get_current_line():sub(1, here.column)
  state.suggestions, state.index = { suggestion }, 1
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
