-- Attaches the buffers that Neovim leaves out: it starts a server only when a file type is set.
local api = vim.api

local M = {}

local function detach(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ghostfill', bufnr = buffer })) do
    vim.lsp.buf_detach_client(buffer, client.id)
  end
end

local function attach(buffer)
  local is_attached = #vim.lsp.get_clients({ name = 'ghostfill', bufnr = buffer, _uninitialized = true }) > 0
  local is_file = api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == ''
  if vim.lsp.is_enabled('ghostfill') and is_file and not is_attached then
    local config = vim.deepcopy(vim.lsp.config.ghostfill)
    if not config.filetypes or vim.list_contains(config.filetypes, vim.bo[buffer].filetype) then
      config.root_dir = vim.fs.root(buffer, config.root_markers)
      vim.lsp.start(config, { bufnr = buffer })
    end
  end
end

-- All buffers without a name have the same URI, so a server can know only one of them.
local function attach_alone(buffer)
  local unnamed = vim.tbl_filter(function(each)
    return api.nvim_buf_get_name(each) == '' and #vim.lsp.get_clients({ name = 'ghostfill', bufnr = each }) > 0
  end, api.nvim_list_bufs())
  if not vim.deep_equal(unnamed, { buffer }) then
    vim.tbl_map(detach, unnamed)
  end
  attach(buffer)
end

function M.watch(group)
  local function on(events, action)
    api.nvim_create_autocmd(events, {
      group = group,
      callback = function(event)
        action(event.buf)
      end,
    })
  end
  -- The server knows a buffer by its name.
  on('BufFilePre', detach)
  on('BufFilePost', attach)
  on('InsertEnter', function(buffer)
    if api.nvim_buf_get_name(buffer) == '' and vim.bo[buffer].buftype == '' then
      attach_alone(buffer)
    elseif vim.bo[buffer].filetype == '' then
      attach(buffer)
    end
  end)
end

return M
