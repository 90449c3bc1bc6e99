-- The plugin's commands. It shows one session at a time, which other clients may have open too.

local Page = require("tiller.page")
local server = require("tiller.server")
local wording = require("tiller.wording")

local M = {}

local chat = Page.new("chat", "markdown")
local diff = Page.new("changes", "diff")
local handlers = vim.deepcopy(require("tiller.buffers"))
local actions = {}
--- The queue of actions. Its first entry is the one that is running.
local waiting = {}
--- The open session. `lines` counts the buffer's lines of logged events, `live` is the text that streams below them,
--- and `hunks` holds the ids of the hunks in the diff window.
local session

local function fail(message)
  error(message, 0)
end

local function current()
  return session or fail("No session is open. Start one with :Tiller or :TillerOpen.")
end

local function add(event)
  local text = wording.event(event)
  if text then
    session.lines = chat:write(session.lines, text)
    session.live = ""
  end
end

local function stream(delta)
  if delta.kind == "text" then
    session.live = session.live .. delta.text
    chat:write(session.lines, session.live)
  end
end

local function follow(id)
  if session and session.id ~= id then
    server.request("session/unsubscribe", { sessionId = session.id })
  end
  local snapshot = server.request("session/subscribe", { sessionId = id })
  chat:show()
  session = { id = id, lines = chat:write(0, "# Tiller, session " .. id), live = "" }
  vim.iter(snapshot.events):each(add)
  vim.iter(snapshot.live):each(stream)
end

local function on_session(name, handle)
  handlers[name] = function(_, params)
    if session and params.sessionId == session.id then
      handle(params)
    end
  end
end

on_session("session/delta", stream)
on_session("session/lagged", function() M.perform("open", session.id) end)
on_session("session/fault", function(params) vim.notify("Tiller: " .. params.error.message, vim.log.levels.ERROR) end)
on_session("session/event", function(params)
  local event = params.event
  if event.type == "conversation.rewound" then
    return M.perform("open", session.id)
  end
  add(event)
  if event.type == "command.finished" and event.opens then
    return M.perform("open", event.opens)
  end
  if event.type == "tool.finished" or event.type == "changes.applied" then
    vim.cmd("silent! checktime")
  end
end)

local function resolve(answer)
  local approvals = server.request("session/get", { sessionId = current().id }).state.approvals
  local approval = approvals[1]
  answer.approvalId = approval and approval.approvalId or fail("No approval or question is pending.")
  server.request("approval/resolve", answer)
  if approvals[2] then
    vim.notify(("Tiller: Answered %s. The next request is %s."):format(approval.subject, approvals[2].subject))
  end
end

function actions.new(_, in_worktree)
  follow(server.request("session/create", { cwd = vim.fn.getcwd(), autoWorktree = in_worktree }).sessionId)
end

function actions.open(id)
  if id ~= "" then
    return follow(id)
  end
  local items = server.request("session/list", { cwd = vim.fn.getcwd() }).items
  if #items == 0 then
    fail("This folder has no session. Start one with :Tiller.")
  end
  vim.ui.select(items, {
    prompt = "Session",
    format_item = function(item) return ("%s (%s)"):format(item.title, item.status) end,
  }, function(item)
    if item then
      M.perform("open", item.sessionId)
    end
  end)
end

function actions.send(text)
  if session then
    follow(session.id)
  else
    actions.new("", false)
  end
  server.request("turn/start", { sessionId = session.id, text = text })
end

function actions.allow(answers, always)
  resolve({ decision = "allow", always = always, answers = answers ~= "" and vim.split(answers, "%s*|%s*") or nil })
end

function actions.deny(note)
  resolve({ decision = "deny", note = note ~= "" and note or nil })
end

function actions.stop()
  server.request("turn/cancel", { sessionId = current().id })
end

function actions.diff()
  local files = server.request("diff/get", { sessionId = current().id }).files
  session.hunks = {}
  for _, file in ipairs(files) do
    vim.list_extend(session.hunks, vim.tbl_map(function(hunk) return hunk.hunkId end, file.hunks))
  end
  diff:show()
  diff:write(0, wording.changes(files))
end

function actions.apply(_, is_sure)
  if #(current().hunks or {}) == 0 then
    actions.diff()
    vim.cmd.redraw()
  end
  if #session.hunks > 0 and (is_sure or vim.fn.confirm("Apply these changes?", "&Apply\n&Cancel", 2) == 1) then
    server.request("diff/apply", { sessionId = session.id, hunkIds = session.hunks, confirm = true })
    actions.diff()
  end
end

local function on_lost()
  waiting = {}
  if session then
    chat:write(session.lines, "The connection is lost. Any Tiller command reconnects.")
  end
end

local function run(action, text, bang)
  if server.connect(handlers, on_lost) then
    server.request("editor/attach", { languageServers = false })
    if session then
      follow(session.id)
    end
  end
  actions[action](text, bang)
end

--- Actions run one after another, as a mapping may send several at once.
function M.perform(...)
  table.insert(waiting, { ... })
  if #waiting > 1 then
    return
  end
  coroutine.wrap(function()
    local queue = waiting
    while queue[1] do
      local done, problem = pcall(run, unpack(queue[1]))
      if not done then
        vim.schedule(function() vim.notify("Tiller: " .. tostring(problem), vim.log.levels.ERROR) end)
      end
      table.remove(queue, 1)
    end
  end)()
end

return M
