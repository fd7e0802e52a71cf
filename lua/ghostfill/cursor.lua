-- Tells the daemon where typing may start, and what is on screen, so that it has read the code before the first key.
local text = require('ghostfill.text')

local api = vim.api
local SETTLE_MS = 50
-- Sooner after an edit, the daemon would take the move for that edit's own.
local PAUSE_MS = 350

local M = {}

local function report(client, row, column)
  local character = vim.str_utfindex(text.line(row), client.offset_encoding, column, false)
  client:notify('ghostfill/cursor', { uri = vim.uri_from_bufnr(0), position = { line = row, character = character } })
end

--- Reports the `place` that Tab would step to, if there is one and the user pauses.
function M.report_later(client, place)
  local function now()
    return { api.nvim_get_current_buf(), vim.b.changedtick, text.cursor() }
  end
  local earlier = now()
  vim.defer_fn(function()
    if place and vim.deep_equal(earlier, now()) then
      report(client, place.row, place.column)
    end
  end, PAUSE_MS)
end

local function report_screen(client, buffer)
  if api.nvim_get_current_buf() == buffer then
    local lines = { uri = vim.uri_from_bufnr(buffer), firstLine = vim.fn.line('w0') - 1, lastLine = vim.fn.line('w$') - 1 }
    client:notify('ghostfill/screen', lines)
  end
end

function M.attach(client, buffer)
  local moves = 0
  report_screen(client, buffer)
  api.nvim_create_autocmd({ 'WinScrolled', 'BufEnter' }, {
    group = 'ghostfill.' .. buffer,
    buffer = buffer,
    callback = function()
      report_screen(client, buffer)
    end,
  })
  api.nvim_create_autocmd({ 'CursorMoved', 'BufEnter' }, {
    -- Made by the ghost module, which deletes it when the client detaches.
    group = 'ghostfill.' .. buffer,
    buffer = buffer,
    callback = function()
      moves = moves + 1
      local this = moves
      vim.defer_fn(function()
        if this == moves and api.nvim_get_current_buf() == buffer and api.nvim_get_mode().mode == 'n' then
          -- From Normal mode, new code mostly starts with `o` or `A`.
          report(client, text.cursor().row, #api.nvim_get_current_line())
        end
      end, SETTLE_MS)
    end,
  })
end

return M
