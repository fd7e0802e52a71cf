-- :checkhealth ghostfill
local health = vim.health

local M = {}

local function check_daemon(cmd)
  local command = vim.list_extend(vim.list_slice(cmd, 1, #cmd - 1), { 'status', '--json' })
  local result = vim.system(command, { text = true }):wait(60000)
  local is_json, status = pcall(vim.json.decode, result.stdout, { luanil = { object = true } })
  if not is_json then
    return health.error('`ghostfill status` failed: ' .. result.stderr)
  end
  if status.state == 'stopped' then
    health.warn('No daemon is running.', 'Type in a file to start it. Its log is ' .. status.log)
  elseif status.problem then
    health.error(status.problem)
  elseif status.is_remote then
    health.ok(('The daemon at %s is %s.'):format(status.url, status.state))
  elseif not status.probe then
    health.info(status.step and ('%s: %d%%'):format(status.step, status.percent) or 'Loading.')
  elseif status.probe.text == '' then
    health.warn('A test completion was empty. ' .. (status.probe.explanation or status.probe.silence))
  else
    health.ok(('%s on %s answered in %d ms.'):format(status.model, status.device, status.probe.ms))
  end
  if status.offer then
    local name = status.offer.name
    health.info(('%s (%d MB) would suit this machine. Run: ghostfill models pull %s'):format(name, status.offer.megabytes, name))
  end
  health.info('Settings: ' .. status.config)
  for _, override in ipairs(status.overrides or {}) do
    health.info(override)
  end
end

function M.check()
  health.start('Ghostfill')
  if not vim.lsp.inline_completion then
    return health.error('Neovim 0.12 or newer is needed.')
  end
  local config = vim.lsp.config.ghostfill
  if not config then
    return health.error('It is not set up.', "Call require('ghostfill').setup().")
  end
  if vim.fn.executable(config.cmd[1]) == 0 then
    local root = vim.fs.dirname(vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, 'S').source:sub(2))))
    return health.error(config.cmd[1] .. ' is not on the PATH.', {
      'Run :GhostfillInstall with the path or address of a bundle.',
      ('Or compile it: %s/scripts/ghostfill install'):format(root),
    })
  end
  local explanation = require('ghostfill.status').latest.explanation
  if explanation then
    health.info('The last answer here was empty. ' .. explanation)
  end
  check_daemon(config.cmd)
end

return M
