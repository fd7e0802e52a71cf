-- Reading the current buffer. A place has a `row` from 0 and a `column` in bytes.
local api = vim.api

local M = {}

function M.cursor()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return { row = row - 1, column = column }
end

function M.line(row)
  return api.nvim_buf_get_lines(0, row, row + 1, false)[1] or ''
end

function M.before_cursor()
  return api.nvim_get_current_line():sub(1, M.cursor().column)
end

--- Nil if `to` is before `from`.
function M.between(from, to)
  if from.row < to.row or (from.row == to.row and from.column <= to.column) then
    return table.concat(api.nvim_buf_get_text(0, from.row, from.column, to.row, to.column, {}), '\n')
  end
end

function M.follows_cursor(wanted)
  local here = M.cursor()
  local lines = api.nvim_buf_get_lines(0, here.row, here.row + #vim.split(wanted, '\n'), false)
  return vim.startswith(table.concat(lines, '\n'):sub(here.column + 1), wanted)
end

return M
