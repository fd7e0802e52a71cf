-- Ghost text from `ghostfill lsp`, on the inline completion built into Neovim 0.12.
local all_options = require('ghostfill.options')
local buffers = require('ghostfill.buffers')
local closers = require('ghostfill.closers')
local cursor = require('ghostfill.cursor')
local ghost = require('ghostfill.ghost')
local install = require('ghostfill.install')
local keys = require('ghostfill.keys')
local messages = require('ghostfill.messages')
local models = require('ghostfill.models')
local next_edit = require('ghostfill.next_edit')
local rename = require('ghostfill.rename')
local status = require('ghostfill.status')
local typing = require('ghostfill.typing')

local M = {
  accept = ghost.accept,
  cycle = ghost.cycle,
  trigger = ghost.trigger,
  step_past = closers.step_past,
  next_edit = next_edit.advance,
  finish_rename = rename.finish,
  dismiss = keys.dismiss,
  is_visible = ghost.is_visible,
  status = status.state,
  statusline = status.text,
}

local options = all_options.with_defaults({})

local function settings()
  return all_options.for_server(options, status.is_paused)
end

local function send_settings()
  next_edit.clear_all()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ghostfill' })) do
    client:notify('workspace/didChangeConfiguration', { settings = { ghostfill = settings() } })
  end
end

function M.toggle()
  status.change({ is_paused = not status.is_paused })
  send_settings()
  vim.notify('Ghostfill is ' .. (status.is_paused and 'paused' or 'on'))
end

local function toggle_next_edit()
  options.next_edit = not options.next_edit
  send_settings()
  vim.notify('Next edits are ' .. (options.next_edit and 'on' or 'off'))
end

local function wants_next_edits()
  return options.next_edit and not status.is_paused
end

local function start(program)
  local cmd = options.cmd or { program or 'ghostfill', 'lsp' }
  vim.lsp.config('ghostfill', { cmd = cmd })
  if vim.fn.executable(cmd[1]) == 1 then
    vim.lsp.enable('ghostfill')
  elseif options.cmd then
    messages.warn('not installed. See :checkhealth ghostfill')
  else
    messages.warn('not installed. Run :GhostfillInstall')
  end
end

function M.setup(given)
  if not vim.lsp.inline_completion then
    return vim.notify('Ghostfill needs Neovim 0.12 or newer.', vim.log.levels.WARN)
  end
  options = all_options.with_defaults(given or {})
  local unknown = all_options.unknown_in(given or {})
  if #unknown > 0 then
    messages.warn_once(('unknown option %s. See :help ghostfill'):format(table.concat(unknown, ', ')))
  end
  vim.lsp.config('ghostfill', {
    -- The root is the workspace that context comes from.
    root_markers = options.root_markers,
    -- The daemon starts work as soon as it hears of an edit.
    flags = { debounce_text_changes = 0 },
    handlers = {
      ['window/showMessage'] = messages.on_notification,
      ['ghostfill/status'] = status.on_notification,
      ['ghostfill/extended'] = ghost.refresh,
      ['workspace/applyEdit'] = typing.apply_imports,
    },
    before_init = function(params)
      params.initializationOptions = vim.tbl_extend('force', settings(), { status = true, plugin = true, editsInOtherFiles = true })
    end,
    on_init = ghost.intercept,
    on_attach = function(client, buffer)
      ghost.attach(client, buffer)
      cursor.attach(client, buffer)
      next_edit.attach(client, buffer, options.keys and options.keys.accept, wants_next_edits)
      keys.map(buffer, options.keys)
    end,
  })
  local group = vim.api.nvim_create_augroup('ghostfill', {})
  buffers.watch(group)
  ghost.watch(group)
  typing.watch(group)
  vim.api.nvim_create_user_command('GhostfillInstall', function(command)
    install.start(command.args ~= '' and command.args or options.bundle, start)
  end, { desc = 'Install a bundle', nargs = '?', complete = 'file' })
  vim.api.nvim_create_user_command('GhostfillModel', function(command)
    models.choose(command.fargs[1])
  end, { desc = 'Choose a model', nargs = '?', complete = models.complete })
  vim.api.nvim_create_user_command('GhostfillToggle', M.toggle, { desc = 'Pause or resume' })
  vim.api.nvim_create_user_command('GhostfillToggleNextEdit', toggle_next_edit, { desc = 'Next edits on or off' })
  vim.api.nvim_create_user_command('GhostfillFinishRename', rename.finish, { desc = 'Take the rest of a rename' })
  start(install.find())
end

return M
