-- Takes all that is left of a rename. Each file is loaded and left unsaved, with one undo step.
local api = vim.api
local WAIT_MS = 10000

local M = {}

local function still_fits(buffer, edits)
  return vim.bo[buffer].modifiable and vim.iter(edits):all(function(each)
    local row = each.range.start.line
    return api.nvim_buf_get_lines(buffer, row, row + 1, false)[1] == each.line
  end)
end

local function end_undo_step(buffer)
  vim.bo[buffer].undolevels = vim.bo[buffer].undolevels
end

function M.finish()
  local client = vim.lsp.get_clients({ name = 'ghostfill', bufnr = 0 })[1]
  local reply = client and client:request_sync('ghostfill/restOfRename', { uri = vim.uri_from_bufnr(0) }, WAIT_MS)
  local places, changed, skipped = 0, {}, {}
  for _, file in ipairs(reply and reply.result or {}) do
    local buffer = vim.uri_to_bufnr(file.uri)
    local name = vim.fn.fnamemodify(vim.uri_to_fname(file.uri), ':.')
    -- Loading fails if another Neovim has the file.
    if pcall(vim.fn.bufload, buffer) and still_fits(buffer, file.edits) then
      end_undo_step(buffer)
      vim.lsp.util.apply_text_edits(file.edits, buffer, client.offset_encoding)
      end_undo_step(buffer)
      places = places + #file.edits
      table.insert(changed, name)
    else
      table.insert(skipped, name)
    end
  end
  if #changed + #skipped == 0 then
    vim.notify('Ghostfill: no rename that is certain is under way.')
  elseif #skipped > 0 then
    vim.notify(('Ghostfill: renamed %d more, but not in %s: changed meanwhile, or read-only.'):format(places, table.concat(skipped, ', ')), vim.log.levels.WARN)
  else
    vim.notify(('Ghostfill: renamed %d more, in %s. :wall saves them.'):format(places, #changed > 3 and #changed .. ' files' or table.concat(changed, ', ')))
  end
end

return M
