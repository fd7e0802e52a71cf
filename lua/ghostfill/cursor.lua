-- Tells the daemon where typing may start, so that it has read the code there before the first key.
local api = vim.api
local SETTLE_MS = 50

local M = {}

function M.attach(client, buffer)
  local moves = 0
  local function report()
    local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
    -- From Normal mode, new code mostly starts with `o` or `A`.
    params.position.character = vim.str_utfindex(api.nvim_get_current_line(), client.offset_encoding)
    client:notify('ghostfill/cursor', { uri = params.textDocument.uri, position = params.position })
  end
  api.nvim_create_autocmd({ 'CursorMoved', 'BufEnter' }, {
    -- Made by the ghost module, which deletes it when the client detaches.
    group = 'ghostfill.' .. buffer,
    buffer = buffer,
    callback = function()
      moves = moves + 1
      local this = moves
      vim.defer_fn(function()
        if this == moves and api.nvim_get_current_buf() == buffer and api.nvim_get_mode().mode == 'n' then
          report()
        end
      end, SETTLE_MS)
    end,
  })
end

return M
