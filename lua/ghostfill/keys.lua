-- Insert-mode keys. With no suggestion showing, each does what it did before.
local ghost = require('ghostfill.ghost')

local FALLBACK = '<Plug>(ghostfill-fallback)'

local actions = {
  accept = { ghost.accept },
  accept_word = { ghost.accept, 'word' },
  accept_line = { ghost.accept, 'line' },
  next = { ghost.cycle, 1 },
  previous = { ghost.cycle, -1 },
  trigger = { ghost.trigger },
}

local M = {}

local function find(mappings, key)
  return vim.iter(mappings):find(function(mapping)
    return vim.keycode(mapping.lhs) == vim.keycode(key) and mapping.desc ~= 'Ghostfill'
  end)
end

local function fall_back(key, buffer_mapping)
  local mapping = buffer_mapping or find(vim.api.nvim_get_keymap('i'), key)
  if not mapping then
    return vim.api.nvim_feedkeys(vim.keycode(key), 'in', false)
  end
  -- A recursive mapping that yields its own key would come back here for ever.
  local copy = { lhs = FALLBACK, lhsraw = vim.keycode(FALLBACK), buffer = 0 }
  copy.noremap = (mapping.noremap == 1 or (mapping.rhs or ''):find(mapping.lhs, 1, true)) and 1 or 0
  local renamed = vim.tbl_extend('force', mapping, copy)
  renamed.lhsrawalt = nil
  vim.fn.mapset('i', false, renamed)
  vim.api.nvim_feedkeys(vim.keycode(FALLBACK), 'im', false)
end

function M.map(buffer, keys)
  for name, action in pairs(actions) do
    local key = keys and keys[name]
    if key then
      local earlier = find(vim.api.nvim_buf_get_keymap(buffer, 'i'), key)
      vim.keymap.set('i', key, function()
        if not action[1](action[2]) then
          fall_back(key, earlier)
        end
      end, { buffer = buffer, desc = 'Ghostfill' })
    end
  end
end

return M
