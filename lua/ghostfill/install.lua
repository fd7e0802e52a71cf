-- :GhostfillInstall, which unpacks a bundle into Neovim's data folder.
local M = {}

local IS_WINDOWS = vim.fn.has('win32') == 1
local PROGRAM = IS_WINDOWS and 'bin/ghostfill.exe' or 'bin/ghostfill'
local is_running = false

local function folder(name)
  return vim.fs.joinpath(vim.fn.stdpath('data'), 'ghostfill', name)
end

-- Each install has a folder of its own, since Windows cannot replace a program that is running.
local function installs_newest_first()
  local names = {}
  for name in vim.fs.dir(folder('')) do
    names[#names + 1] = name:match('^bundle.*')
  end
  table.sort(names)
  return vim.iter(names):rev():totable()
end

--- The program on the PATH, else the one that :GhostfillInstall unpacked last, else nil.
function M.find()
  local unpacked = vim.fs.joinpath(folder(installs_newest_first()[1] or 'bundle'), PROGRAM)
  local candidates = { 'ghostfill', unpacked, vim.fs.normalize('~/.local/' .. PROGRAM) }
  return vim.iter(candidates):find(function(each)
    return vim.fn.executable(each) == 1
  end)
end

local function file_name()
  local system = vim.uv.os_uname()
  local name = IS_WINDOWS and 'windows' or system.sysname == 'Darwin' and 'macos' or system.sysname:lower()
  return ('ghostfill-%s-%s.tar.gz'):format(name, system.machine == 'aarch64' and 'arm64' or system.machine)
end

local function say(text)
  vim.api.nvim_echo({ { 'Ghostfill: ' .. text } }, false, {})
end

-- Waits for the command without blocking the editor, so it must run in a coroutine.
local function run(failure, command, on_output)
  if vim.fn.executable(command[1]) == 0 then
    error(('%s: %s is not installed.'):format(failure, command[1]), 0)
  end
  local waiting, said = coroutine.running(), ''
  local function read(_, text)
    said = said .. (text or '')
    if text and on_output then
      vim.schedule_wrap(on_output)(text)
    end
  end
  vim.system(command, { stderr = read }, function(result)
    vim.schedule_wrap(coroutine.resume)(waiting, result.code)
  end)
  if coroutine.yield() ~= 0 then
    error(('%s: %s'):format(failure, said:match('curl: [^\r\n]*') or vim.trim(said)), 0)
  end
end

local function fetched(address, name)
  local file = folder('new/' .. name)
  local command = { 'curl', '--fail', '--location', '--globoff', '--progress-bar', '--output', file, '--url', address }
  run('Cannot fetch ' .. address, command, function(text)
    say(('fetching the %s: %s%%'):format(name, text:match('.*%f[%d](%d+)[.,]%d%%') or 0))
  end)
  return file
end

local function read(path)
  local file, problem = io.open(path, 'rb')
  local content = file and file:read('*a')
  if not content then
    error('Cannot read ' .. (problem or path), 0)
  end
  file:close()
  return content
end

-- As `sha256sum` writes it, or PowerShell, whose files are UTF-16.
local function checksum_in(path)
  return read(path):gsub('%z', ''):lower():match(('%x'):rep(64))
end

local function verified(source)
  local is_address = source:match('^https?://')
  source = is_address and source or vim.fs.abspath(vim.fs.normalize(source, { expand_env = false }))
  if vim.endswith(source, '/') or vim.fn.isdirectory(source) == 1 then
    source = source:gsub('/$', '') .. '/' .. file_name()
  end
  local sums = is_address and fetched(source .. '.sha256', 'checksum') or source .. '.sha256'
  local archive = is_address and fetched(source, 'bundle') or source
  say('checking the bundle')
  if vim.fn.sha256(read(archive)) ~= checksum_in(sums) then
    error(source .. ' does not match its .sha256 file. Fetch both again.', 0)
  end
  return archive
end

-- Windows refuses to move a folder that is in use, so none is ever left half deleted.
local function remove_if_unused(name)
  vim.uv.fs_rename(folder(name), folder('new/' .. name))
end

--- Returns the program's path.
local function install(source)
  vim.fn.mkdir(folder('new/unpacked'), 'p')
  local archive = verified(source)
  say('unpacking')
  run('Cannot unpack it', { 'tar', '-xzf', archive, '--strip-components=1', '-C', folder('new/unpacked') })
  if vim.uv.os_uname().sysname == 'Darwin' then
    -- tar passes a browser's quarantine on to the files, and macOS would refuse to run them.
    pcall(run, 'Cannot lift the quarantine', { '/usr/bin/xattr', '-dr', 'com.apple.quarantine', folder('new/unpacked') })
  end
  run('It does not run on this machine', { folder('new/unpacked/' .. PROGRAM), '--version' })
  local earlier = installs_newest_first()
  if earlier[1] then
    for _, client in ipairs(vim.lsp.get_clients({ name = 'ghostfill' })) do
      client:stop(true)
    end
    run('Cannot stop the daemon', { folder('new/unpacked/' .. PROGRAM), 'stop' })
  end
  local target = folder(('bundle-%06d'):format(((earlier[1] or ''):match('%d+') or 0) + 1))
  assert(vim.uv.fs_rename(folder('new/unpacked'), target))
  -- Another Neovim may still be running the one before.
  vim.iter(earlier):skip(1):each(remove_if_unused)
  return vim.fs.joinpath(target, PROGRAM)
end

--- `source` is the path or address of a bundle, or of the folder that it is in.
function M.start(source, on_done)
  if not source or is_running then
    local advice = ('Give the path or address of %s, or set the `bundle` option.'):format(file_name())
    return vim.notify('Ghostfill: ' .. (is_running and 'an install is running.' or advice), vim.log.levels.WARN)
  end
  is_running = true
  coroutine.wrap(function()
    local has_worked, result = pcall(install, source)
    vim.fn.delete(folder('new'), 'rf')
    is_running = false
    if has_worked then
      on_done(result)
    end
    vim.notify('Ghostfill: ' .. (has_worked and 'installed.' or result), vim.log.levels[has_worked and 'INFO' or 'WARN'])
  end)()
end

return M
