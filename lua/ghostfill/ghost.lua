-- Keeps the ghost text in sync with the buffer.
--
-- Neovim draws it, but asks only after 200 ms and keeps the old suggestion live until then, so a
-- quick accept would corrupt the line. This module intercepts its requests: it asks at once, and
-- after each keystroke gives Neovim only what is left of the suggestion.
local closers = require('ghostfill.closers')
local cursor = require('ghostfill.cursor')
local look = require('ghostfill.look')
local members = require('ghostfill.members')
local menus = require('ghostfill.menus')
local suggestions = require('ghostfill.suggestion')
local typing = require('ghostfill.typing')

local api = vim.api
local remainder = suggestions.remainder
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

local function correct_look(state)
  local suggestion = state == current() and is_inserting() and state.suggestions[state.index]
  local edit = suggestion and remainder(suggestion)
  if api.nvim_buf_is_valid(state.buffer) then
    look.correct(state.buffer, edit and edit.replaces)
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
    local edit = remainder(suggestion)
    local range = { start = position(here.column), ['end'] = position(here.column + #edit.replaces) }
    table.insert(items, { insertText = edit.text, range = range, command = suggestion.command })
  end
  state.draw(nil, { items = items }, { client_id = state.client.id })
  if #items > 1 then
    state.index = math.min(state.index, #items)
    vim.lsp.inline_completion.select({ count = state.index - 1 })
  else
    state.index = 1
  end
  correct_look(state)
end

local function receive(state, items)
  state.index = 1
  state.suggestions = vim.tbl_map(function(item)
    return suggestions.from_item(item, state.client.offset_encoding)
  end, items)
  draw(state)
  if #items == 0 then
    cursor.report_later(state.client, closers.past_next())
  end
end

-- The server follows it in a file that shows no indentation of its own.
local function send_indentation(state)
  local is_tab = not vim.bo.expandtab and vim.fn.shiftwidth() % vim.bo.tabstop == 0
  local sent = { uri = vim.uri_from_bufnr(0), unit = is_tab and '\t' or (' '):rep(vim.fn.shiftwidth()) }
  if not vim.deep_equal(sent, state.indentation) then
    state.indentation = sent
    state.client:notify('ghostfill/indentation', sent)
  end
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
  send_indentation(state)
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
      end)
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
    correct_look(state)
  end
end

local function drop(state)
  if #state.suggestions > 0 then
    state.client:notify('ghostfill/dismiss', { uri = vim.uri_from_bufnr(state.buffer) })
  end
  state.suggestions, state.asked = {}, nil
  -- This is how Neovim lets its ghost text be cleared in any mode.
  vim.lsp.inline_completion.get({ bufnr = state.buffer, on_accept = function() end })
  correct_look(state)
end

local function update(state)
  if state.draw and #state.suggestions > 0 then
    draw(state)
    -- Neovim draws it again after this event.
    vim.schedule(function()
      correct_look(state)
    end)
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
      correct_look(state)
      api.nvim_del_augroup_by_id(group)
    end
  end)
  vim.lsp.inline_completion.enable(true, { bufnr = buffer })
  -- What was typed while the server started would get no suggestion until the next key.
  -- On a second attach, Neovim starts to listen only after the callbacks scheduled here have run.
  vim.defer_fn(function()
    -- Neovim hands over its draw callback with a request, and would make none before a pause.
    pcall(function()
      require('vim.lsp._capability').all.inline_completion.active[buffer]:request(AUTOMATIC)
    end)
    if state == current() and is_inserting() then
      api.nvim_exec_autocmds('CursorMovedI', { buffer = buffer, modeline = false })
    end
  end, SETTLE_MS)
end

--- Insert the suggestion, or its next 'word' or 'line'. Returns false if there is none.
function M.accept(amount)
  local state, suggestion = current(), visible()
  if not suggestion then
    return false
  end
  local edit = suggestions.accepted(suggestion, amount)
  typing.insert(edit.text, edit.replaces, edit.closers)
  if not edit.is_part then
    state.client:exec_cmd(suggestion.command, { bufnr = 0 })
  end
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
