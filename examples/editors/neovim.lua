-- For init.lua, in Neovim 0.11 or later.
vim.filetype.add({ extension = { rvl = "rvl" } })
vim.lsp.config("shasta", { cmd = { "shasta", "lsp" }, filetypes = { "rvl" }, root_markers = { ".git" } })
vim.lsp.enable("shasta")
vim.api.nvim_create_autocmd("FileType", { pattern = "rvl", command = "setlocal syntax=sql commentstring=--\\ %s" })
