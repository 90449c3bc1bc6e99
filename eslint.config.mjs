import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

const NODE_GLOBALS = [
  "Buffer",
  "URL",
  "performance",
  "setTimeout",
  "clearTimeout",
  "console",
  "process",
  "crypto",
  "AbortController",
  "TextDecoder",
  "setInterval",
  "clearInterval",
];

/** In several versions of Node 22 and later, these two pass paths through C++'s `std::filesystem`. */
const UNSAFE_ON_WINDOWS = {
  selector: "Identifier[name=/^(cpSync|rmSync)$/]",
  message: "On Windows this fails under a user name such as José. Use node:fs/promises, or platform/remove.ts.",
};

export default defineConfig(
  globalIgnores(["dist", ".cache", "evals", "release"]),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(NODE_GLOBALS.map((name) => [name, "readonly"])) },
    rules: {
      eqeqeq: "error",
      "@typescript-eslint/no-unused-vars": [
        "error",
        { argsIgnorePattern: "^_", ignoreUsingDeclarations: true, ignoreRestSiblings: true },
      ],
    },
  },
  {
    files: ["{app-server,extension,sdk,shared}/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-non-null-assertion": "error",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      // Handlers share one asynchronous signature, whether or not they wait.
      "@typescript-eslint/require-await": "off",
    },
  },
  { ignores: ["test/**"], rules: { "no-restricted-syntax": ["error", UNSAFE_ON_WINDOWS] } },
  {
    files: ["app-server/**/*.ts"],
    ignores: ["app-server/core/agent/call-model.ts", "app-server/platform/models/**"],
    rules: {
      "no-restricted-syntax": [
        "error",
        UNSAFE_ON_WINDOWS,
        {
          selector:
            "MemberExpression[property.name=stream]:matches([object.name=models], [object.property.name=models])",
          message: "Send a model request through core/agent/call-model.ts, which applies the budgets.",
        },
      ],
    },
  },
  {
    // The editor loads an extension as CommonJS, and offers its API only through `require`.
    files: ["test/support/editor/model-extension/main.cjs"],
    languageOptions: { sourceType: "commonjs" },
    rules: { "@typescript-eslint/no-require-imports": ["error", { allow: ["^vscode$"] }] },
  },
  { files: ["extension/*/webview/**"], extends: [reactHooks.configs.flat.recommended] },
);
