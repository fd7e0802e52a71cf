-- The plug-in's keys. With nothing showing, each does what it did before.
local closers = require('ghostfill.closers')
local ghost = require('ghostfill.ghost')
local menus = require('ghostfill.menus')
local next_edit = require('ghostfill.next_edit')

local FALLBACK = '<Plug>(ghostfill-fallback)'

local M = {}

local function accept()
  return ghost.accept() or (not menus.is_open() and (closers.step_past() or next_edit.advance()))
end

--- Dismisses the ghost text, or else the next edit.
function M.dismiss()
  return ghost.dismiss() or next_edit.dismiss()
end

local actions = {
  i = {
    accept = { accept },
    accept_word = { ghost.accept, 'word' },
    accept_line = { ghost.accept, 'line' },
    next = { ghost.cycle, 1 },
    previous = { ghost.cycle, -1 },
    trigger = { ghost.trigger },
    hide = { M.dismiss },
  },
  n = {
    accept = { next_edit.advance },
    dismiss = { next_edit.dismiss },
  },
}

local function is_ours(mapping)
  return mapping.desc == 'Ghostfill'
end

local function find(mappings, key)
  return vim.iter(mappings):find(function(mapping)
    return vim.keycode(mapping.lhs) == vim.keycode(key) and not is_ours(mapping)
  end)
end

local function fall_back(mode, key, buffer_mapping)
  local mapping = buffer_mapping or find(vim.api.nvim_get_keymap(mode), key)
  local count = mode == 'n' and vim.v.count > 0 and vim.v.count or ''
  if not mapping then
    return vim.api.nvim_feedkeys(count .. vim.keycode(key), 'in', false)
  end
  -- A recursive mapping that yields its own key would come back here for ever.
  local copy = { lhs = FALLBACK, lhsraw = vim.keycode(FALLBACK), buffer = 0 }
  copy.noremap = (mapping.noremap == 1 or (mapping.rhs or ''):find(mapping.lhs, 1, true)) and 1 or 0
  local renamed = vim.tbl_extend('force', mapping, copy)
  renamed.lhsrawalt = nil
  vim.fn.mapset(mode, false, renamed)
  vim.api.nvim_feedkeys(count .. vim.keycode(FALLBACK), 'im', false)
end

function M.map(buffer, keys)
  -- Mapping again would lose the mappings that ours have replaced.
  if vim.tbl_contains(vim.api.nvim_buf_get_keymap(buffer, 'i'), is_ours, { predicate = true }) then
    return
  end
  for mode, named in pairs(actions) do
    for name, action in pairs(named) do
      local key = keys and keys[name]
      if key then
        local earlier = find(vim.api.nvim_buf_get_keymap(buffer, mode), key)
        vim.keymap.set(mode, key, function()
          local jumps = mode == 'i' and vim.keycode(key) == '\t' and menus.can_jump_in_snippet()
          if jumps or not action[1](action[2]) then
            fall_back(mode, key, earlier)
          end
        end, { buffer = buffer, desc = 'Ghostfill' })
      end
    end
  end
end

return M
