-- For init.lua, in Neovim 0.11 or later.
vim.filetype.add({ extension = { rvl = "rvl" } })
vim.lsp.config("shasta", { cmd = { "shasta", "lsp" }, filetypes = { "rvl" }, root_markers = { ".git" } })
vim.lsp.enable("shasta")
vim.api.nvim_create_autocmd("FileType", {
  pattern = "rvl",
  callback = function(event)
    vim.bo[event.buf].commentstring = "-- %s"
    -- Later, since Neovim is about to set the syntax to the file type.
    vim.schedule(function() vim.bo[event.buf].syntax = "sql" end)
  end,
})
