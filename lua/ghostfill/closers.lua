-- Tracks the closers that an accept has left after the cursor, so that typing or Tab passes over them.
local text = require('ghostfill.text')

local api = vim.api
local namespace = api.nvim_create_namespace('ghostfill.closers')
local OPENERS = { [')'] = '(', [']'] = '[', ['}'] = '{' }
local TOKENS = { '^"""', "^'''", '^```+', '^</[^>]*>', '^{/%w+}', '^[/?%%]>', '^[%%#]}', '^%*/', '^%-%->', '^%a+', '^%S' }

local M = {}

-- Innermost last. Each has its `text`, a `mark` on it, and one where typing `began` inside it.
local pending, buffer = {}, nil

local function place_of(mark)
  local row, column, details = unpack(api.nvim_buf_get_extmark_by_id(0, namespace, mark, { details = true }))
  return row and not details.invalid and { row = row, column = column } or nil
end

function M.forget()
  if buffer and api.nvim_buf_is_valid(buffer) then
    api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
  pending, buffer = {}, nil
end

local function token_at(line, at)
  for _, pattern in ipairs(TOKENS) do
    if line:find(pattern, at) then
      return line:match(pattern, at)
    end
  end
end

--- Notes the `closers` that end at the cursor.
function M.note(closers)
  if buffer ~= api.nvim_get_current_buf() then
    M.forget()
  end
  buffer = api.nvim_get_current_buf()
  local lines, here = vim.split(closers, '\n'), text.cursor()
  local row = here.row - #lines + 1
  local column = (#lines == 1 and here.column or #text.line(row)) - #lines[1]
  local began = api.nvim_buf_set_extmark(0, namespace, row, column, { right_gravity = false })
  local found = {}
  for number, line in ipairs(lines) do
    local at = line:find('%S')
    while at do
      local token, start = token_at(line, at), (number == 1 and column or 0) + at - 1
      local span = { end_col = start + #token, invalidate = true }
      local mark = api.nvim_buf_set_extmark(0, namespace, row + number - 1, start, span)
      table.insert(found, 1, { text = token, mark = mark, began = began })
      at = line:find('%S', at + #token)
    end
  end
  vim.list_extend(pending, found)
end

-- The innermost closer, the white space before it and its place; nothing if other text comes first.
local function next_closer()
  while #pending > 0 and buffer == api.nvim_get_current_buf() do
    local closer = pending[#pending]
    local place = place_of(closer.mark)
    local gap = place and text.between(text.cursor(), place)
    if gap and vim.startswith(text.line(place.row):sub(place.column + 1), closer.text) then
      return not gap:find('%S') and closer or nil, gap, place
    end
    -- It was deleted, or the cursor has gone past it.
    table.remove(pending)
  end
end

-- The closer that follows the innermost one directly.
local function adjacent(place)
  local inner, outer = pending[#pending], pending[#pending - 1]
  local after = { row = place.row, column = place.column + #inner.text }
  return outer and vim.deep_equal(place_of(outer.mark), after) and outer.text or ''
end

-- Whether `typed` leaves an `opener` of the user's own open. Both are patterns.
local function has_open(typed, opener, closer)
  local depth = 0
  for mark in typed:gsub('[\1\2]', ''):gsub(closer, '\2'):gsub(opener, '\1'):gmatch('[\1\2]') do
    depth = mark == '\1' and depth + 1 or math.max(depth - 1, 0)
  end
  return depth > 0
end

-- Whether `closer`, typed after `typed`, is for something that the user opened.
local function is_users_own(closer, typed)
  local name = closer:match('^</(.*)>$')
  if OPENERS[closer] then
    return has_open(typed, '%' .. OPENERS[closer], '%' .. closer)
  elseif name then
    return has_open(typed, '<' .. vim.pesc(name) .. '[%s>]', vim.pesc(closer))
  elseif closer:find('^["\'`]') then
    return vim.endswith(typed, '\\') or select(2, typed:gsub(closer, '')) % 2 == 1
  elseif closer:find('^[%%#]}') then
    return has_open(typed, '{' .. vim.pesc(closer:sub(1, 1)), vim.pesc(closer))
  elseif closer:find('^{/') then
    return has_open(typed, '{#' .. closer:sub(3, -2), closer)
  end
  local is_in_string = select(2, text.before_cursor():gsub('\\.', ''):gsub('"', '')) % 2 == 1
  return is_in_string or has_open(typed, '[%(%[{]', '[%)%]}]')
end

--- If `character` finishes the next closer, returns the text to delete after it.
function M.passed_by(character)
  local closer, gap, place = next_closer()
  local began = closer and not closer.text:find('^%a') and place_of(closer.began)
  if not began then
    return nil
  end
  -- A comment may hold any closer, and must not swallow the one below it.
  local comment = vim.bo.commentstring:match('^%s*(%S+)%s*%%s')
  if gap:find('\n') and comment and text.before_cursor():find(comment, 1, true) then
    return nil
  end
  local typed = ((text.between(began, text.cursor()) or '') .. character):gsub('\\[\\"\'`]', '')
  if not vim.endswith(typed, closer.text) or is_users_own(closer.text, typed:sub(1, -#closer.text - 1)) then
    return nil
  end
  -- A tag that the user closes with `/>` needs no end tag.
  local end_tag = closer.text == '>' and vim.endswith(typed, '/>') and adjacent(place):match('^</.*') or ''
  table.remove(pending)
  return gap .. closer.text .. end_tag
end

--- Whether the next closer is a keyword, such as `end`.
function M.awaits_keyword()
  local closer = next_closer()
  return closer ~= nil and closer.text:find('^%a') ~= nil
end

--- If the cursor's line is that keyword at its own indentation, returns the text to delete.
function M.passed_by_line()
  local closer, gap, place = next_closer()
  if closer and text.before_cursor() == text.line(place.row):sub(1, place.column + #closer.text) then
    table.remove(pending)
    return gap .. closer.text
  end
end

--- Where Tab would go: past the next closer, and a `;` or `:` after it. In the indentation, nowhere.
function M.past_next()
  local closer, _, place = next_closer()
  if closer and text.before_cursor():find('%S') then
    return { row = place.row, column = place.column + #closer.text + #adjacent(place):match('^[;:]?') }
  end
end

--- Moves there. Returns false if there is no such place.
function M.step_past()
  local place, here = M.past_next(), text.cursor()
  if place and place.row == here.row then
    -- These keys keep the insertion in one piece for `.` and undo.
    api.nvim_feedkeys(vim.keycode(('<C-g>U<Right>'):rep(place.column - here.column)), 'in', false)
  elseif place then
    api.nvim_win_set_cursor(0, { place.row + 1, place.column })
  end
  return place ~= nil
end

return M
