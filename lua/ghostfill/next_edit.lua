-- Asks for the next edit in pauses. One key jumps to it, and then applies it.
local diff = require('ghostfill.diff')
local ghost = require('ghostfill.ghost')
local references = require('ghostfill.references')
local text = require('ghostfill.text')
local typing = require('ghostfill.typing')

local api = vim.api
local METHOD = 'textDocument/copilotInlineEdit'
local PAUSE_MS = 250
-- A key that follows an accept at once waits this long for the next edit, and is not typed instead.
local WAIT_MS = 1000
local MOST_DIAGNOSTICS = 50

local M = {}

-- For each buffer: the client, a count of its changes, and the edit that is showing.
local states = {}
-- Whether anything has been changed, which may lead to an edit in any buffer.
local has_changes = false

local function to_bytes(state, position)
  local column = vim.str_byteindex(text.line(position.line), state.client.offset_encoding, position.character, false)
  return { row = position.line, column = column }
end

local function errors(state)
  local function position(row, column)
    return { line = row, character = vim.str_utfindex(text.line(row), state.client.offset_encoding, column, false) }
  end
  local found = vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
  return vim.tbl_map(function(each)
    local range = { start = position(each.lnum, each.col), ['end'] = position(each.end_lnum, each.end_col) }
    return { range = range, message = each.message }
  end, vim.list_slice(found, 1, MOST_DIAGNOSTICS))
end

local function is_current(state)
  return states[api.nvim_get_current_buf()] == state
end

local function draw(state)
  if state.edit and is_current(state) and vim.bo.modifiable then
    diff.draw(state.buffer, state.edit, state.key)
  elseif api.nvim_buf_is_valid(state.buffer) then
    diff.clear(state.buffer)
  end
end

local function ask(state)
  if not (is_current(state) and state.is_on() and vim.bo.modifiable) then
    state.is_awaited = false
    return
  end
  local changes = state.changes
  local params = vim.lsp.util.make_position_params(0, state.client.offset_encoding)
  params.context = { triggerKind = 2, diagnostics = errors(state) }
  state.client:request(METHOD, params, function(_, result)
    if changes ~= state.changes then
      return
    end
    local edit = is_current(state) and result and result.edits[1] or nil
    if edit and edit.textDocument.uri ~= params.textDocument.uri then
      edit.path = vim.uri_to_fname(edit.textDocument.uri)
    elseif edit then
      edit.from, edit.to = to_bytes(state, edit.range.start), to_bytes(state, edit.range['end'])
    end
    -- In a large workspace, the search for references takes several requests.
    if result and result.isIncomplete then
      return ask(state)
    end
    state.edit, state.is_awaited = edit, false
    draw(state)
  end)
end

local function ask_later(state, delay_ms)
  local changes = state.changes
  vim.defer_fn(function()
    if changes == state.changes then
      ask(state)
    end
  end, delay_ms)
end

-- An edit that was showing may still stand, if the typing agrees with it.
local function note_change(state)
  local is_urgent = state.edit or state.is_awaited
  if state.edit then
    vim.schedule(function()
      draw(state)
    end)
  end
  state.changes, state.edit, state.is_dismissed = state.changes + 1, nil, false
  has_changes = true
  ask_later(state, is_urgent and 0 or PAUSE_MS)
end

local function move_to(state, row, column)
  api.nvim_win_set_cursor(0, { math.min(row + 1, vim.fn.line('$')), column })
  if vim.fn.foldclosed('.') > 0 then
    vim.cmd('foldopen!')
  end
  state.moved_at = state.changes
  -- Ghost text at the new place would take the next Tab.
  ghost.hold()
end

local function apply(state, edit)
  local gap = edit.cursor ~= vim.NIL and edit.cursor or nil
  state.is_awaited, state.edit = not gap, nil
  vim.lsp.util.apply_text_edits({ { range = edit.range, newText = edit.text } }, state.buffer, state.client.offset_encoding)
  typing.end_undo_step()
  local lines = vim.split(gap and vim.fn.strcharpart(edit.text, 0, gap) or (edit.text:gsub('\n$', '')), '\n')
  local row, column = edit.from.row + #lines - 1, (#lines == 1 and edit.from.column or 0) + #lines[#lines]
  move_to(state, row, column)
  if gap then
    -- What goes here is for the user to write, with ghost text.
    vim.cmd(vim.fn.col('.') <= column and 'startinsert!' or 'startinsert')
    vim.defer_fn(ghost.trigger, 0)
  end
end

--- The edit is asked for again there, since that file's text may have changed.
local function go_to_file(edit)
  local buffer = vim.uri_to_bufnr(edit.textDocument.uri)
  vim.cmd("normal! m'")
  vim.bo[buffer].buflisted = true
  vim.cmd('hide buffer ' .. buffer)
  vim.wait(WAIT_MS, function()
    return states[buffer] ~= nil
  end, 5)
  local state = states[buffer]
  if state then
    local start = edit.range.start
    move_to(state, start.line, to_bytes(state, start).column)
    state.changes, state.is_awaited = state.changes + 1, true
    state.moved_at = state.changes
    ask(state)
  end
end

--- Jump to the next edit or, if the cursor is there, apply it. Returns false if there is none.
function M.advance()
  local state = states[api.nvim_get_current_buf()]
  if state and state.is_awaited then
    vim.wait(WAIT_MS, function()
      return not state.is_awaited
    end, 5)
  end
  local edit, row = state and state.edit, vim.fn.line('.') - 1
  if not (edit and vim.bo.modifiable) then
    return false
  end
  local is_indenting = vim.startswith(api.nvim_get_mode().mode, 'i') and not text.before_cursor():find('%S')
  if is_indenting and state.moved_at ~= state.changes then
    return false
  end
  typing.end_undo_step()
  if edit.path then
    state.edit = nil
    draw(state)
    go_to_file(edit)
  elseif row >= math.min(edit.from.row, vim.fn.line('$') - 1) and row <= edit.to.row and diff.is_on_screen(edit) then
    apply(state, edit)
  else
    vim.fn.setpos("''", vim.fn.getpos('.'))
    move_to(state, edit.from.row, edit.from.column)
  end
  draw(state)
  return true
end

--- Hide the next edit for good. Returns false if there is none.
function M.dismiss()
  local state = states[api.nvim_get_current_buf()]
  local edit = state and state.edit
  if edit then
    state.client:notify('ghostfill/dismissNextEdit', { id = edit.command.arguments[1] })
    state.changes, state.edit, state.is_dismissed = state.changes + 1, nil, true
    draw(state)
  end
  return edit ~= nil
end

function M.clear_all()
  for _, state in pairs(states) do
    state.changes, state.edit, state.is_awaited = state.changes + 1, nil, false
    draw(state)
  end
end

function M.attach(client, buffer, key, is_on)
  local state = { client = client, buffer = buffer, key = key, is_on = is_on, changes = 0 }
  states[buffer] = state
  local function on_change()
    if states[buffer] ~= state then
      return true
    end
    note_change(state)
  end
  api.nvim_buf_attach(buffer, false, { on_lines = on_change, on_reload = on_change })

  local group = api.nvim_create_augroup('ghostfill.next_edit.' .. buffer, {})
  local function on(events, callback)
    api.nvim_create_autocmd(events, { group = group, buffer = buffer, callback = callback })
  end
  on({ 'CursorMoved', 'CursorMovedI', 'WinScrolled' }, function()
    if state.edit then
      draw(state)
    end
  end)
  local function ask_again()
    if has_changes and not (state.edit or state.is_dismissed) then
      ask_later(state, PAUSE_MS)
    end
  end
  on({ 'DiagnosticChanged', 'BufEnter' }, ask_again)
  on('BufLeave', function()
    -- Meanwhile the edit may be made, or another may become the next.
    state.changes, state.edit = state.changes + 1, nil
    draw(state)
  end)
  references.attach(buffer, group, is_on, function(found)
    client:notify('ghostfill/references', found)
    if has_changes and not state.is_dismissed then
      ask_later(state, PAUSE_MS)
    end
  end)
  ask_again()
  on('LspDetach', function(event)
    if event.data.client_id == client.id then
      states[buffer], state.edit = nil, nil
      draw(state)
      api.nvim_del_augroup_by_id(group)
    end
  end)
end

return M
