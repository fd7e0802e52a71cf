-- What the server last said of itself, for status lines and :checkhealth.
local M = {
  -- The latest `ghostfill/status` notification.
  latest = {},
  is_paused = false,
}

function M.state()
  return M.is_paused and 'paused' or M.latest.state or ''
end

-- It has no percent sign, which some status-line plug-ins would take for an item.
function M.text()
  local state, latest = M.state(), M.latest
  if state == '' then
    return ''
  elseif state == 'loading' and latest.percent then
    return ('Ghostfill: loading %d/100'):format(latest.percent)
  elseif state ~= 'paused' and latest.problem then
    return 'Ghostfill: see :checkhealth'
  end
  return (state == 'paused' or state == 'loading') and 'Ghostfill: ' .. state or 'Ghostfill'
end

function M.change(fields)
  local before = M.state() .. M.text()
  for name, value in pairs(fields) do
    M[name] = value
  end
  if M.state() .. M.text() ~= before then
    vim.cmd.redrawstatus({ bang = true })
  end
end

function M.on_notification(_, given)
  local latest = {}
  for name, value in pairs(given) do
    latest[name] = value ~= vim.NIL and value or nil
  end
  M.change({ latest = latest })
end

return M
