-- What is left of a suggestion after typing or a partial accept, and the edit that takes more of it.
--
-- The server lists the cuts: the places where an accept may stop, each with the text that must then
-- stand between the cursor and the rest of the buffer. Every edit here leads to one of them.
local text = require('ghostfill.text')

local api = vim.api
-- `\>` also ends a word where the script changes, as between Chinese and Latin letters.
local WORD = vim.regex([[^\%(\k\{-1,}\>\|\S\)]])

local M = {}

function M.from_item(item, encoding)
  local line, row = api.nvim_get_current_line(), item.range.start.line
  local cuts, offset = {}, 0
  for _, cut in ipairs(item.command.arguments[3]) do
    offset = offset + #cut[1]
    table.insert(cuts, { offset = offset, right = cut[2] })
  end
  return {
    text = item.insertText,
    cuts = cuts,
    command = item.command,
    row = row,
    head = line:sub(1, vim.str_byteindex(line, encoding, item.range.start.character, false)),
    tail = line:sub(vim.str_byteindex(line, encoding, item.range['end'].character, false) + 1),
    rows_below = api.nvim_buf_line_count(0) - row,
  }
end

local function contains_in_order(line, wanted)
  local at = 0
  for byte in wanted:gmatch('.') do
    at = line:find(byte, at + 1, true)
    if not at then
      return false
    end
  end
  return true
end

local function without_end(whole, ending)
  return whole:sub(1, math.max(#whole - #ending, 0))
end

-- How much of the text is entered, and what follows the cursor; nil if the buffer has gone another way.
local function progress(suggestion)
  local last = api.nvim_buf_line_count(0) - suggestion.rows_below
  local first_line, last_line = text.line(suggestion.row), last >= 0 and text.line(last)
  if not (last_line and vim.startswith(first_line, suggestion.head) and vim.endswith(last_line, suggestion.tail)) then
    return nil
  end
  local typed = text.between({ row = suggestion.row, column = #suggestion.head }, text.cursor())
  local right = text.between(text.cursor(), { row = last, column = #last_line - #suggestion.tail })
  if typed and right and vim.startswith(suggestion.text, typed) then
    return #typed, right
  end
end

--- The longest edit that Neovim can show: its `text`, what it `replaces` on this line, and its `closers`.
function M.remainder(suggestion)
  local entered, right = progress(suggestion)
  if not entered then
    return nil
  end
  local near, later = right:match('^([^\n]*)(.*)$')
  for cut in vim.iter(suggestion.cuts):rev() do
    local target = suggestion.text:sub(entered + 1, cut.offset) .. cut.right
    local is_replacing = contains_in_order(without_end(target, later):match('[^\n]*'), near)
    local kept = is_replacing and later or right
    if vim.endswith(target, kept) then
      local edit = { text = without_end(target, kept), replaces = is_replacing and near or '' }
      edit.closers, edit.is_part = without_end(cut.right, kept), cut ~= suggestion.cuts[#suggestion.cuts]
      local is_new = without_end(edit.text, edit.closers):find('%S') and target ~= right
      return is_new and edit or nil
    end
  end
end

local function part_of(rest, amount)
  local space = rest:match('^%s*')
  return amount == 'word' and #space + select(2, WORD:match_str(rest:sub(#space + 1))) or #rest:match('^%s*[^\n]*')
end

--- The edit that accepts the next 'word' or 'line', or else all that shows.
function M.accepted(suggestion, amount)
  local whole, entered, right = M.remainder(suggestion), progress(suggestion)
  local own = without_end(whole.text, whole.closers):gsub('%s+$', '')
  local wanted = (amount == 'word' or amount == 'line') and entered + part_of(own, amount) or math.huge
  local cut = vim.iter(suggestion.cuts):find(function(each)
    return each.offset >= wanted and each.offset < entered + #own
  end)
  if not cut then
    return whole
  end
  -- The closers that are in place stay, so that they remain the editor's own.
  local kept = right
  while not vim.endswith(cut.right, kept) do
    kept = kept:sub(2)
  end
  local closers = without_end(cut.right, kept)
  local part = suggestion.text:sub(entered + 1, cut.offset)
  return { text = part .. closers, replaces = without_end(right, kept), closers = closers, is_part = true }
end

return M
