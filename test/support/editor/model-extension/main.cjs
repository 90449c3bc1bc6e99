// A model that calls one tool, and then repeats the result.

const { lm, LanguageModelTextPart, LanguageModelToolCallPart, LanguageModelToolResultPart } = require("vscode");

const model = {
  id: "coder",
  name: "Scripted Coder",
  family: "coder",
  version: "1",
  maxInputTokens: 100_000,
  maxOutputTokens: 8000,
  capabilities: { toolCalling: true },
};

exports.activate = () =>
  lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => [model],
    provideTokenCount: async () => 1,
    async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress) {
      const [last] = messages.at(-1).content;
      if (last instanceof LanguageModelToolResultPart)
        return progress.report(new LanguageModelTextPart(`The tool said: ${last.content[0].value}`));
      // The connection test offers one tool.
      const [name, input] = tools.length > 1 ? ["Read", { file_path: "a.txt" }] : [tools[0].name, { door: "front" }];
      return progress.report(new LanguageModelToolCallPart(`call${messages.length}`, name, input));
    },
  });
