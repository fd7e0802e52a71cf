-- :GhostfillModel
local messages = require('ghostfill.messages')
local status = require('ghostfill.status')

local M = {}

function M.names(lead)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, status.latest.catalogue or {})
end

function M.complete(lead)
  return vim.list_extend(M.names(lead), lead:find('^[~./]') and vim.fn.getcompletion(lead, 'file') or {})
end

local function label(name)
  local latest = status.latest
  local is_offered = latest.offer and latest.offer.name == name
  return name .. (name == latest.model and ' (in use)' or is_offered and ' (would suit this machine)' or '')
end

function M.choose(name)
  local client = vim.lsp.get_clients({ name = 'ghostfill' })[1]
  if not (client and status.latest.state) then
    return messages.warn('not running. Open a file first.')
  elseif not name then
    return vim.ui.select(M.names(''), { prompt = 'Model, for every editor', format_item = label }, function(chosen)
      return chosen and M.choose(chosen)
    end)
  end
  -- The daemon has another working folder.
  local path = vim.fn.fnamemodify(name, ':p')
  client:notify('ghostfill/chooseModel', { name = vim.fn.filereadable(path) == 1 and path or name })
end

return M
