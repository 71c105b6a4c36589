const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  client = new LanguageClient("shasta", "Shasta", { command: "shasta", args: ["lsp"] }, { documentSelector: ["rvl"] });
  return client.start();
};

exports.deactivate = () => client?.stop();
