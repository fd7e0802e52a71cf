-- Draws a proposed edit in place, and a hint of where Tab will go. Rows and byte columns are from 0.
local api = vim.api
local namespace = api.nvim_create_namespace('ghostfill.next_edit')

local M = {}

local function define_highlights()
  local deleted = api.nvim_get_hl(0, { name = 'DiffDelete', link = false })
  api.nvim_set_hl(0, 'GhostfillDelete', vim.tbl_extend('force', deleted, { strikethrough = true, default = true }))
  api.nvim_set_hl(0, 'GhostfillAdd', { link = 'DiffAdd', default = true })
  api.nvim_set_hl(0, 'GhostfillHint', { link = 'DiagnosticVirtualTextHint', default = true })
end

local function line_at(buffer, row)
  return api.nvim_buf_get_lines(buffer, row, row + 1, false)[1] or ''
end

local function mark(buffer, row, column, options)
  row = math.min(row, api.nvim_buf_line_count(buffer) - 1)
  api.nvim_buf_set_extmark(buffer, namespace, row, column, vim.tbl_extend('keep', options, { strict = false }))
end

local function add_lines(buffer, below, text)
  local lines = vim.tbl_map(function(line)
    return { { line, 'GhostfillAdd' } }
  end, vim.split(text, '\n'))
  mark(buffer, math.max(below, 0), 0, { virt_lines = lines, virt_lines_above = below < 0 })
  -- Lines above the first are hidden until the window scrolls up to them.
  if below < 0 and vim.fn.line('w0') == 1 then
    vim.fn.winrestview({ topfill = #lines })
  end
end

local function draw_edit(buffer, edit)
  local from, to, text = edit.from, edit.to, edit.text
  mark(buffer, from.row, from.column, { end_row = to.row, end_col = to.column, hl_group = 'GhostfillDelete' })
  if from.column == 0 and to.column == 0 and vim.endswith(text, '\n') then
    add_lines(buffer, to.row - 1, text:sub(1, -2))
  elseif text:find('\n') then
    local before, after = line_at(buffer, from.row):sub(1, from.column), line_at(buffer, to.row):sub(to.column + 1)
    add_lines(buffer, to.row, before .. text .. after)
  elseif text ~= '' then
    mark(buffer, to.row, to.column, { virt_text = { { text, 'GhostfillAdd' } }, virt_text_pos = 'inline' })
  end
end

function M.is_on_screen(edit)
  local line = math.min(edit.from.row + 1, vim.fn.line('$'))
  return line >= vim.fn.line('w0') and line <= vim.fn.line('w$') and vim.fn.foldclosed(line) < 0
end

function M.clear(buffer)
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
end

--- `buffer` must be the current one.
function M.draw(buffer, edit, key)
  define_highlights()
  M.clear(buffer)
  local row, line, hint = vim.fn.line('.') - 1, edit.range.start.line, (key or ''):gsub('^<(.*)>$', '%1')
  if edit.path then
    hint = ('→ %s to %s:%d'):format(hint, vim.fn.fnamemodify(edit.path, ':.'), line + 1)
  elseif M.is_on_screen(edit) then
    row = line
  else
    hint = ('%s %s to line %d'):format(line < row and '↑' or '↓', hint, line + 1)
  end
  if not edit.path then
    draw_edit(buffer, edit)
  end
  if key then
    mark(buffer, row, 0, { virt_text = { { hint .. (edit.more ~= '' and ' · ' .. edit.more or ''), 'GhostfillHint' } } })
  end
end

return M
