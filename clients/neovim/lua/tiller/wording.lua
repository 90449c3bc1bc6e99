-- Formats a session's events and diffs as text.

local M = {}

local function call_of(call)
  local is_json, input = pcall(vim.json.decode, call.arguments)
  input = is_json and type(input) == "table" and input or {}
  return vim.trim(("• %s %s"):format(call.name, input.command or input.file_path or input.pattern or input.url or ""))
end

local function rule_of(rule)
  return rule.pattern and ("%s(%s)"):format(rule.toolName, rule.pattern) or rule.toolName
end

local function approval_of(approval)
  local asker = approval.asker and approval.asker.name .. ", " or ""
  local lines = { "", ("? %s%s: %s"):format(asker, approval.toolName, approval.subject), approval.plan or approval.arguments }
  vim.list_extend(lines, approval.diff and approval.diff.lines or {})
  for _, question in ipairs(approval.questions or {}) do
    local labels = vim.tbl_map(function(option) return option.label end, question.options or {})
    table.insert(lines, ("  %s %s"):format(question.question, table.concat(labels, " / ")))
  end
  table.insert(lines, approval.questions and "  :TillerAllow ANSWER | ANSWER" or ("  %s :TillerAllow or :TillerDeny"):format(approval.reason))
  if #approval.alwaysRules > 0 then
    table.insert(lines, "  :TillerAllow! always allows " .. vim.iter(approval.alwaysRules):map(rule_of):join(", "))
  end
  return table.concat(lines, "\n")
end

local DECISIONS = { allow = "  Allowed.", deny = "  Denied.", withdrawn = "  Withdrawn." }

local EVENTS = {
  ["message.delivered"] = function(event)
    local message = event.message
    if message.source == "user" then
      return "\n> " .. message.text:gsub("\n", "\n> ") .. "\n"
    end
    return message.from and ("• %s: %s"):format(message.from.name, message.outcome or message.text) or ""
  end,
  ["goal.checked"] = function(event) return event.passed and "The goal's check passed." or "The goal's check failed." end,
  ["model.replied"] = function(event)
    return vim.iter(event.parts):map(function(part)
      return part.type == "toolCall" and call_of(part.call) or part.type == "text" and part.text or nil
    end):join("\n")
  end,
  ["model.retrying"] = function(event) return event.error.message .. " Retrying." end,
  ["approval.requested"] = approval_of,
  ["approval.resolved"] = function(event) return DECISIONS[event.decision] end,
  ["tool.finished"] = function(event) return event.status ~= "ok" and "  " .. vim.iter(vim.gsplit(vim.trim(event.output), "\n")):last() or "" end,
  ["context.compacted"] = function(event) return ("Compacted the context to about %d tokens."):format(event.tokensAfter) end,
  ["proposal.filed"] = function(event) return ("%s (:Tiller /memory apply %s)"):format(event.proposal.title, event.proposal.proposalId) end,
  ["command.finished"] = function(event) return event.text end,
  ["notice.added"] = function(event) return event.text end,
  ["changes.applied"] = function(event) return "Applied: " .. table.concat(event.paths, ", ") end,
  ["turn.waitingForKey"] = function(event) return ("Waiting for a key for %s."):format(event.provider) end,
  ["turn.ended"] = function(event)
    return vim.trim(("(%s) %s"):format(event.status, event.error and event.error.message or ""))
  end,
}

--- Returns nil for an event that is not shown.
function M.event(event)
  return EVENTS[event.type] and EVENTS[event.type](event)
end

function M.changes(files)
  local lines = {}
  for _, file in ipairs(files) do
    vim.list_extend(lines, { "--- " .. (file.oldPath or file.path), ("+++ %s\t%s"):format(file.path, file.status) })
    for _, hunk in ipairs(file.hunks) do
      table.insert(lines, ("@@ -%d,%d +%d,%d @@"):format(hunk.oldStart, hunk.oldLines, hunk.newStart, hunk.newLines))
      vim.list_extend(lines, hunk.lines)
    end
  end
  return #lines > 0 and table.concat(lines, "\n") or "No changes wait for review."
end

return M
