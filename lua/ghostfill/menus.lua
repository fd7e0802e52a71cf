-- Completion menus and snippets, which come before ghost text.
local M = {}

local is_watching_cmp = false

--- Neovim's own menu, blink.cmp's or nvim-cmp's. Neither plug-in is loaded for this.
function M.is_open()
  local is_blink_open = vim.tbl_get(package.loaded, 'blink.cmp', 'is_menu_visible')
  -- `cmp.visible()` would first wait for its sources. blink.compat's stand-in for cmp has no view.
  local cmp_view = vim.tbl_get(package.loaded, 'cmp', 'core', 'view')
  return vim.fn.pumvisible() == 1 or (is_blink_open and is_blink_open()) or (cmp_view and cmp_view:visible()) or false
end

function M.can_jump_in_snippet()
  local luasnip = package.loaded.luasnip
  return vim.snippet.active({ direction = 1 }) or (luasnip ~= nil and luasnip.locally_jumpable(1))
end

--- Calls `on_change` when a menu has opened or closed.
function M.watch(group, on_change)
  local later = vim.schedule_wrap(function()
    on_change()
  end)
  vim.api.nvim_create_autocmd({ 'CompleteChanged', 'CompleteDone' }, { group = group, callback = later })
  local pattern = { 'BlinkCmpMenuOpen', 'BlinkCmpMenuClose' }
  vim.api.nvim_create_autocmd('User', { group = group, pattern = pattern, callback = later })
  -- nvim-cmp is usually loaded on entering Insert mode.
  vim.api.nvim_create_autocmd('TextChangedI', {
    group = group,
    callback = function()
      if vim.tbl_get(package.loaded, 'cmp', 'core', 'view') and not is_watching_cmp then
        is_watching_cmp = true
        package.loaded.cmp.event:on('menu_opened', later)
        package.loaded.cmp.event:on('menu_closed', later)
      end
    end,
  })
end

return M
