-- Inserts text as if it were typed: `.` and macros repeat it, and it is an undo step of its own.
local buffer_text = require('ghostfill.text')
local closers = require('ghostfill.closers')

local api = vim.api
local MODULE = "<Cmd>lua require('ghostfill.typing')."

local M = {}

-- While a macro is recorded: the last key, and each accept as it is recorded and as it should be.
local last_key, accepts = '', {}
local is_echo = false
-- The keyword that typing has just passed over.
local keyword

local function feed(keys, mode)
  api.nvim_feedkeys(vim.keycode(keys), mode or 'in', false)
end

--- Setting the option ends the undo step, also in Insert mode.
function M.end_undo_step()
  vim.cmd('let &g:undolevels = &g:undolevels')
end

local function keys_back_over(first_line, lines)
  local back = ('<C-g>U<Left>'):rep(vim.fn.strchars(first_line, true))
  return ('<Up>'):rep(lines) .. (lines > 0 and '<End>' or '') .. back
end

local function keys_to_delete(deleted)
  return ('<Del>'):rep(vim.fn.strchars(deleted, true))
end

local function paste(text, replaced, closing)
  -- A paste is repeated by `.`, and is safe from auto-indent, auto-pairs and abbreviations.
  api.nvim_paste(text, false, -1)
  closers.note(closing)
  local first, lines = closing:match('[^\n]*'), select(2, closing:gsub('\n', ''))
  return keys_to_delete(buffer_text.follows_cursor(replaced) and replaced or '') .. keys_back_over(first, lines)
end

local function put(text, replaced, closing)
  M.end_undo_step()
  feed(paste(text, replaced, closing) .. '<C-g>u')
end

-- An auto-pairs plug-in may pass over a closer by itself, and no character is inserted then.
local function type_over_closer()
  local deleted = closers.passed_by(vim.v.char)
  if deleted then
    feed(keys_to_delete(deleted))
  elseif keyword and vim.deep_equal(keyword.place, buffer_text.cursor()) and vim.v.char:find('[%w_]') then
    feed(MODULE .. '_restore_keyword()<CR>')
  elseif closers.awaits_keyword() then
    -- Only after the key has Neovim indented the line, which tells whose `end` this is.
    feed(MODULE .. '_type_over_keyword()<CR>')
  end
end

function M._type_over_keyword()
  local deleted = closers.passed_by_line()
  keyword = deleted and { text = deleted, place = buffer_text.cursor() }
  feed(keys_to_delete(deleted or ''))
end

--- The word has turned out to be another, such as `endpoint`.
function M._restore_keyword()
  feed(paste(keyword.text, '', keyword.text))
  keyword = nil
end

--- `text` takes the place of `replaced`, right of the cursor. The cursor stays before `closing`.
function M.insert(text, replaced, closing)
  if vim.fn.reg_recording() ~= '' then
    local arguments = table.concat(vim.tbl_map(vim.inspect, { text, replaced, closing }), ', ')
    local command = MODULE .. '_replay(' .. arguments:gsub('<', '<lt>') .. ')<CR>'
    table.insert(accepts, { key = last_key, command = vim.keycode(command) })
    -- Only keys that count as typed are recorded.
    is_echo = true
    feed(command, 'int')
  end
  put(text, replaced, closing)
end

function M._replay(...)
  if is_echo then
    is_echo = false
  else
    put(...)
  end
end

--- Takes each accepting key out of the macro, where it would find no suggestion.
function M._mend_macro(register)
  local macro = vim.fn.getreg(register)
  for _, accept in ipairs(accepts) do
    local from = macro:find(accept.key .. accept.command, 1, true)
    macro = from and macro:sub(1, from - 1) .. macro:sub(from + #accept.key) or macro
  end
  vim.fn.setreg(register, macro, 'c')
end

--- Applies a server's imports, so that one undo takes them back together with the suggestion.
function M.apply_imports(_, params, context)
  -- It fails just after an undo.
  pcall(vim.cmd.undojoin)
  vim.lsp.util.apply_workspace_edit(params.edit, vim.lsp.get_client_by_id(context.client_id).offset_encoding)
  M.end_undo_step()
  return { applied = true }
end

function M.watch(group)
  api.nvim_create_autocmd('InsertCharPre', { group = group, callback = type_over_closer })
  api.nvim_create_autocmd('ModeChanged', {
    group = group,
    pattern = 'i*:[^i]*',
    callback = function()
      keyword = nil
      -- After Ctrl-O, the user is still typing.
      if not vim.startswith(vim.v.event.new_mode, 'ni') then
        closers.forget()
      end
    end,
  })
  local namespace = api.nvim_create_namespace('ghostfill.typing')
  api.nvim_create_autocmd('RecordingEnter', {
    group = group,
    callback = function()
      accepts = {}
      vim.on_key(function(_, typed)
        -- The text of our own command is reported together with the key after it.
        last_key = typed ~= '' and typed:gsub('^.*_replay%(.*%)\r', '') or last_key
      end, namespace)
    end,
  })
  api.nvim_create_autocmd('RecordingLeave', {
    group = group,
    callback = function()
      vim.on_key(nil, namespace)
      -- The register is written only after this event.
      if #accepts > 0 then
        feed(('%s_mend_macro(%q)<CR>'):format(MODULE, vim.v.event.regname:lower()))
      end
    end,
  })
end

return M
