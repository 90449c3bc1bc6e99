-- The connection to the daemon, over Neovim's LSP client.

local M = {}

local START_MS = 30000
local client

local function start(program, handlers, on_lost)
  local found, process = pcall(vim.system, vim.list_extend(vim.deepcopy(program), { "daemon", "start" }))
  if not found then
    error(("%s is not installed. Put it on the PATH, or name it in vim.g.tiller_command."):format(program[1]), 0)
  end
  local started = process:wait(START_MS)
  if started.code ~= 0 then
    error("The daemon did not start. " .. (started.stderr or ""), 0)
  end
  local socket = vim.json.decode(started.stdout).socket
  local id = vim.lsp.start({
    name = "tiller",
    cmd = vim.lsp.rpc.connect(socket),
    handlers = handlers,
    on_exit = vim.schedule_wrap(on_lost),
  }, { attach = false, reuse_client = function() return false end })
  client = id and vim.lsp.get_client_by_id(id)
  if not (client and vim.wait(START_MS, function() return client.initialized end)) then
    error("The daemon does not answer at " .. socket, 0)
  end
end

--- Returns true if the connection is new.
function M.connect(handlers, on_lost)
  if client and not client:is_stopped() then
    return false
  end
  start(vim.iter({ vim.g.tiller_command or "tiller" }):flatten():totable(), handlers, on_lost)
  return true
end

--- Must be called in a coroutine, which yields until the response arrives. An error is raised with the server's
--- message.
function M.request(method, params)
  local waiting = coroutine.running()
  local sent = client:request(method, params, function(refusal, result)
    coroutine.resume(waiting, refusal, result)
  end)
  if not sent then
    error("The connection to the daemon is lost. Try again.", 0)
  end
  local refusal, result = coroutine.yield()
  if refusal then
    error(refusal.message, 0)
  end
  return result
end

return M
