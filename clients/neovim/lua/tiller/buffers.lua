-- Answers the server's `editor/*` requests, so that the agent can read and edit unsaved buffers.

local M = {}

local function unsaved(path)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.bo[buffer].modified and vim.fn.resolve(vim.api.nvim_buf_get_name(buffer)) == path then
      return buffer
    end
  end
end

local function ending_of(buffer)
  return vim.bo[buffer].fileformat == "dos" and "\r\n" or "\n"
end

M["editor/read"] = function(_, params)
  local buffer = unsaved(params.path)
  if not buffer then
    return vim.empty_dict()
  end
  local ending = ending_of(buffer)
  local encoding = vim.bo[buffer].fileencoding
  local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), ending)
  return {
    unsaved = { version = tostring(vim.b[buffer].changedtick), text = text .. (vim.bo[buffer].eol and ending or "") },
    encoding = encoding ~= "" and encoding ~= "utf-8" and encoding or nil,
  }
end

M["editor/unsaved"] = function()
  local paths = {}
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local name = vim.api.nvim_buf_get_name(buffer)
    if vim.bo[buffer].modified and vim.bo[buffer].buftype == "" and name ~= "" then
      table.insert(paths, vim.fn.resolve(name))
    end
  end
  return { paths = paths }
end

M["editor/write"] = function(_, params)
  local buffer = unsaved(params.path)
  if not buffer or tostring(vim.b[buffer].changedtick) ~= params.ifVersion then
    return { isApplied = false }
  end
  local lines = vim.split(params.text, ending_of(buffer) == "\n" and "\n" or "\r?\n")
  if #lines > 1 and lines[#lines] == "" then
    table.remove(lines)
  end
  -- Setting this option ends the undo step, so `u` undoes only the agent's edit.
  vim.bo[buffer].undolevels = vim.bo[buffer].undolevels
  -- Only the lines that differ are replaced, so that marks on other lines stay in place.
  local old = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  local hunks = vim.text.diff(table.concat(old, "\n") .. "\n", table.concat(lines, "\n") .. "\n", { result_type = "indices" })
  for _, hunk in vim.iter(hunks):rev():enumerate() do
    local old_start, old_count, new_start, new_count = unpack(hunk)
    local first = old_count == 0 and old_start or old_start - 1
    vim.api.nvim_buf_set_lines(buffer, first, first + old_count, true, vim.list_slice(lines, new_start, new_start + new_count - 1))
  end
  return { isApplied = true }
end

return M
