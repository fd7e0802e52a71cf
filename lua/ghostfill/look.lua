-- Corrections to how Neovim draws ghost text.
local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('ghostfill.look')

--- `replaces` is the text right of the cursor that the suggestion holds too.
function M.correct(buffer, replaces)
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local neovims = api.nvim_get_namespaces()['nvim.lsp.inline_completion']
  local mark = neovims and api.nvim_buf_get_extmarks(buffer, neovims, 0, -1, { details = true })[1]
  if not (mark and replaces) then
    return
  end
  local id, row, column, drawn = unpack(mark)
  -- After a bracket, it would take on the highlight of the matching pair.
  api.nvim_buf_set_extmark(buffer, neovims, row, column, {
    id = id,
    virt_text = drawn.virt_text,
    virt_lines = drawn.virt_lines,
    virt_text_pos = 'inline',
    hl_mode = 'replace',
  })
  -- The editor's own closers would show a second time. Neovim starts past those that lead the text.
  local doubled = vim.fn.col('.') - 1 + #replaces - column
  if doubled > 0 then
    local blank = { { (' '):rep(doubled), 'Normal' } }
    api.nvim_buf_set_extmark(buffer, namespace, row, column, { virt_text = blank, virt_text_pos = 'overlay' })
  end
end

return M
