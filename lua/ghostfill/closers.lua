-- Lets typing pass over the closers that an accept has left after the cursor, as an editor's own do.
local api = vim.api
local namespace = api.nvim_create_namespace('ghostfill.closers')
local OPENERS = { [')'] = '(', [']'] = '[', ['}'] = '{' }

local M = {}

-- Innermost last. Each has its `text`, a `mark` at its start, and one where typing `began` inside it.
local pending, buffer = {}, nil

local function cursor()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return row - 1, column
end

-- It stays before what is typed there.
local function mark_at(row, column)
  return api.nvim_buf_set_extmark(0, namespace, row, column, { right_gravity = false })
end

local function place_of(mark)
  return unpack(api.nvim_buf_get_extmark_by_id(0, namespace, mark, {}))
end

-- Nil if the second place is before the first.
local function between(row, column, end_row, end_column)
  if row and end_row and (row < end_row or (row == end_row and column <= end_column)) then
    return table.concat(api.nvim_buf_get_text(0, row, column, end_row, end_column, {}), '\n')
  end
end

local function count(text, wanted)
  return select(2, text:gsub('\\.', ''):gsub(vim.pesc(wanted), ''))
end

function M.forget()
  if buffer and api.nvim_buf_is_valid(buffer) then
    api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
  pending, buffer = {}, nil
end

--- Notes the `closers` that end at the cursor.
function M.note(closers)
  if buffer ~= api.nvim_get_current_buf() then
    M.forget()
  end
  buffer = api.nvim_get_current_buf()
  local lines = vim.split(closers, '\n')
  local row, column = cursor()
  row = row - #lines + 1
  column = (#lines == 1 and column or #api.nvim_buf_get_lines(0, row, row + 1, true)[1]) - #lines[1]
  local began = mark_at(row, column)
  local found = {}
  for number, line in ipairs(lines) do
    local at = line:find('%S')
    while at do
      local text = line:match('^"""', at) or line:match("^'''", at) or line:match('^[%)%]}"\'`;:]', at)
      if not text then
        break
      end
      local mark = api.nvim_buf_set_extmark(0, namespace, row + number - 1, (number == 1 and column or 0) + at - 1, {})
      table.insert(found, 1, { text = text, mark = mark, began = began })
      at = line:find('%S', at + #text)
    end
  end
  vim.list_extend(pending, found)
end

-- The text from the cursor to the end of the innermost closer, if only white space is in between.
local function next_closer()
  while #pending > 0 and buffer == api.nvim_get_current_buf() do
    local closer, row, column = pending[#pending], cursor()
    local closer_row, closer_column = place_of(closer.mark)
    local gap = between(row, column, closer_row, closer_column)
    local line = gap and api.nvim_buf_get_lines(0, closer_row, closer_row + 1, true)[1]
    if line and vim.startswith(line:sub(closer_column + 1), closer.text) then
      return not gap:find('%S') and closer, gap
    end
    -- It was deleted, or the cursor has gone past it.
    table.remove(pending)
  end
end

--- If `character` finishes the next closer, returns how many characters to delete after it.
function M.passed_by(character)
  local closer, gap = next_closer()
  if not closer then
    return nil
  end
  local row, column = place_of(closer.began)
  local typed = (between(row, column, cursor()) or ''):gsub('^%s*', ''):sub((closer.skipped or 0) + 1) .. character
  local opener = OPENERS[closer.text]
  local closed = count(typed, closer.text)
  -- A closer that is typed for an opener of the user's own is not this one.
  local is_ours = opener and closed > count(typed, opener)
    or not opener and (closer.text:find('[;:]') or closed % 2 == 1)
  -- Only a bracket may be pulled up from its own line, and only onto a line of its own.
  local is_in_place = gap == '' or opener and (not gap:find('\n') or api.nvim_get_current_line():find('^%s*$'))
  if is_ours and is_in_place and vim.endswith(typed, closer.text) then
    table.remove(pending)
    -- What was typed inside this pair says nothing about the next, and neither does this character.
    if pending[#pending] then
      pending[#pending].began, pending[#pending].skipped = mark_at(cursor()), #character
    end
    return vim.fn.strchars(gap .. closer.text)
  end
end

return M
