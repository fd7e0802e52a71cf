-- The author's Neovim: auto-pairs that work as the common plug-ins' do.
local api = vim.api
vim.cmd('filetype indent off | syntax off | set noshowmode')

local function around()
  local line, column = api.nvim_get_current_line(), vim.fn.col('.')
  return line:sub(column - 1, column - 1), line:sub(column, column)
end

local function map(key, keys_for)
  vim.keymap.set('i', key, function()
    return vim.b.has_pairs and keys_for(around()) or key
  end, { expr = true })
end

for opener, closer in pairs({ ['('] = ')', ['['] = ']', ['{'] = '}' }) do
  map(opener, function()
    return opener .. closer .. '<C-g>U<Left>'
  end)
  map(closer, function(_, after)
    return after == closer and '<C-g>U<Right>'
  end)
end
for quote in ([["'`]]):gmatch('.') do
  map(quote, function(before, after)
    return after == quote and '<C-g>U<Right>' or not before:find('[%w\\]') and quote:rep(2) .. '<C-g>U<Left>'
  end)
end
map('<CR>', function(before, after)
  return vim.list_contains({ '()', '[]', '{}' }, before .. after) and '<CR><Up><End><CR>'
end)

-- Another plug-in's driver replaces these three.
Author = { namespace = 'nvim.lsp.inline_completion' }

function Author.is_ready()
  return require('ghostfill').status() == 'ready'
end

function Author.is_visible()
  return require('ghostfill').is_visible()
end

function Author.open(path, has_pairs)
  local earlier = api.nvim_get_current_buf()
  vim.cmd.edit({ vim.fn.fnameescape(path), bang = true })
  if earlier ~= api.nvim_get_current_buf() and api.nvim_buf_is_valid(earlier) then
    api.nvim_buf_delete(earlier, { force = true })
  end
  vim.bo.formatoptions, vim.bo.textwidth, vim.b.has_pairs = '', 0, has_pairs
  return vim.wait(60000, function()
    return #vim.lsp.get_clients({ bufnr = 0 }) > 0 and Author.is_ready()
  end, 5)
end

function Author.state()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  local lines = api.nvim_buf_get_lines(0, 0, -1, true)
  return { table.concat(lines, '\n') .. '\n', api.nvim_buf_get_offset(0, row - 1) + column }
end

function Author.is_waiting()
  return vim.iter(vim.tbl_values(vim.lsp.get_clients({ bufnr = 0 })[1].requests)):any(function(request)
    return request.type == 'pending' and request.method:find('Completion') ~= nil
  end)
end

function Author.ghost()
  local namespace = api.nvim_get_namespaces()[Author.namespace]
  local mark = api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })[1]
  if not (mark and Author.is_visible()) then
    return ''
  end
  local lines = vim.list_extend({ mark[4].virt_text }, mark[4].virt_lines or {})
  return table.concat(vim.tbl_map(function(chunks)
    return chunks[1][1]
  end, lines), '\n')
end
