-- Completion menus and snippets, which come before ghost text.
local M = {}

local is_watching_cmp = false

--- Neovim's own menu, blink.cmp's or nvim-cmp's. Neither plug-in is loaded for this.
function M.is_open()
  local blink, cmp = package.loaded['blink.cmp'], package.loaded.cmp
  return vim.fn.pumvisible() == 1
    or (blink ~= nil and blink.is_menu_visible())
    -- `cmp.visible()` would first wait for its sources.
    or (cmp ~= nil and cmp.core.view:visible())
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
      if package.loaded.cmp and not is_watching_cmp then
        is_watching_cmp = true
        package.loaded.cmp.event:on('menu_opened', later)
        package.loaded.cmp.event:on('menu_closed', later)
      end
    end,
  })
end

return M
