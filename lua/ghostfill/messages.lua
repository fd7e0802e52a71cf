-- Warnings for the user. Each project has a server of its own, and all report the same problem.
local M = {}

-- For each text, the clients that have reported it since it was last shown.
local reporters = {}

-- A long message stops for a key press, so it waits until the user has stopped typing.
function M.warn(text)
  local function notify()
    vim.notify('Ghostfill: ' .. text, vim.log.levels.WARN)
  end
  if vim.startswith(vim.api.nvim_get_mode().mode, 'i') then
    vim.api.nvim_create_autocmd('InsertLeave', { once = true, callback = vim.schedule_wrap(notify) })
  else
    notify()
  end
end

function M.warn_once(text)
  if not reporters[text] then
    reporters[text] = {}
    M.warn(text)
  end
end

function M.on_notification(_, given, context)
  local text, client = given.message, context.client_id
  -- A server repeats a problem only if it was mended in between.
  if reporters[text] and reporters[text][client] then
    reporters[text] = nil
  end
  M.warn_once(text)
  reporters[text][client] = true
end

return M
