-- Ghost text from `ghostfill lsp`, on the inline completion built into Neovim 0.12.
local buffers = require('ghostfill.buffers')
local closers = require('ghostfill.closers')
local cursor = require('ghostfill.cursor')
local ghost = require('ghostfill.ghost')
local install = require('ghostfill.install')
local keys = require('ghostfill.keys')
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

local defaults = {
  root_markers = { '.git', '.hg', 'pyproject.toml', 'package.json', 'go.mod', 'Cargo.toml' },
  manual_only = false,
  next_edit = true,
  disabled_languages = {},
  keys = {
    accept = '<Tab>',
    accept_word = '<M-Right>',
    accept_line = '<M-Down>',
    next = '<M-]>',
    previous = '<M-[>',
    trigger = '<M-\\>',
    hide = '<C-]>',
    dismiss = '<Esc>',
  },
}

local options = defaults

local function settings()
  return {
    paused = status.is_paused,
    manualOnly = options.manual_only,
    nextEdit = options.next_edit,
    disabledLanguages = options.disabled_languages,
  }
end

-- A long message stops for a key press, so it waits until the user has stopped typing.
local function show_message(_, message)
  local function notify()
    vim.notify('Ghostfill: ' .. message.message, vim.log.levels.WARN)
  end
  if vim.startswith(vim.api.nvim_get_mode().mode, 'i') then
    vim.api.nvim_create_autocmd('InsertLeave', { once = true, callback = vim.schedule_wrap(notify) })
  else
    notify()
  end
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
    show_message(nil, { message = 'not installed. See :checkhealth ghostfill' })
  else
    show_message(nil, { message = 'not installed. Run :GhostfillInstall' })
  end
end

function M.setup(given)
  if not vim.lsp.inline_completion then
    return vim.notify('Ghostfill needs Neovim 0.12 or newer.', vim.log.levels.WARN)
  end
  options = vim.tbl_deep_extend('force', defaults, given or {})
  vim.lsp.config('ghostfill', {
    -- The root is the workspace that context comes from.
    root_markers = options.root_markers,
    -- The daemon starts work as soon as it hears of an edit.
    flags = { debounce_text_changes = 0 },
    handlers = {
      ['window/showMessage'] = show_message,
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
  vim.api.nvim_create_user_command('GhostfillToggle', M.toggle, { desc = 'Pause or resume' })
  vim.api.nvim_create_user_command('GhostfillToggleNextEdit', toggle_next_edit, { desc = 'Next edits on or off' })
  vim.api.nvim_create_user_command('GhostfillFinishRename', rename.finish, { desc = 'Take the rest of a rename' })
  start(install.find())
end

return M
