-- A read-only buffer in a window of its own.

local Page = {}
Page.__index = Page

function Page.new(name, filetype)
  return setmetatable({ name = name, filetype = filetype }, Page)
end

function Page:show()
  if not (self.buffer and vim.api.nvim_buf_is_loaded(self.buffer)) then
    pcall(vim.api.nvim_buf_delete, self.buffer or -1, { force = true })
    self.buffer = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_buf_set_name(self.buffer, "tiller://" .. self.name)
    vim.bo[self.buffer].filetype = self.filetype
  end
  if vim.fn.bufwinid(self.buffer) == -1 then
    vim.wo[vim.api.nvim_open_win(self.buffer, false, { split = "right" })].linebreak = true
  end
end

--- Replaces everything after the first `kept` lines, and returns the new number of lines.
function Page:write(kept, text)
  if not (self.buffer and vim.api.nvim_buf_is_loaded(self.buffer)) then
    return kept
  end
  local lines = text == "" and {} or vim.split(text, "\r?\n")
  local window = vim.fn.bufwinid(self.buffer)
  local was_at_end = kept > 0 and window ~= -1 and vim.fn.line(".", window) >= kept
  vim.bo[self.buffer].modifiable = true
  vim.api.nvim_buf_set_lines(self.buffer, kept, -1, false, lines)
  vim.bo[self.buffer].modifiable = false
  if was_at_end then
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(self.buffer), 0 })
  end
  return kept + #lines
end

return Page
