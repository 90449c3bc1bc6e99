import { extname } from "node:path";

export const LANGUAGE_NAMES = ["typescript", "python", "go", "rust", "c"] as const;
export type LanguageName = (typeof LANGUAGE_NAMES)[number];

interface Language {
  title: string;
  server: string;
  /** The protocol's name for the language of each file extension. */
  ids: Record<string, string>;
  /** How many files that use a changed one are checked along with it. */
  maxDependents: number;
}

export const LANGUAGES: Record<LanguageName, Language> = {
  typescript: {
    title: "TypeScript and JavaScript",
    server: "TypeScript's language server",
    ids: {
      ".ts": "typescript",
      ".mts": "typescript",
      ".cts": "typescript",
      ".tsx": "typescriptreact",
      ".js": "javascript",
      ".mjs": "javascript",
      ".cjs": "javascript",
      ".jsx": "javascriptreact",
    },
    maxDependents: 40,
  },
  python: { title: "Python", server: "pyright", ids: { ".py": "python", ".pyi": "python" }, maxDependents: 40 },
  go: { title: "Go", server: "gopls", ids: { ".go": "go" }, maxDependents: 40 },
  rust: { title: "Rust", server: "rust-analyzer", ids: { ".rs": "rust" }, maxDependents: 20 },
  c: {
    title: "C and C++",
    server: "clangd",
    ids: {
      ".c": "c",
      ".h": "c",
      ".cc": "cpp",
      ".cpp": "cpp",
      ".cxx": "cpp",
      ".hh": "cpp",
      ".hpp": "cpp",
      ".hxx": "cpp",
    },
    // It compiles each file with all its headers.
    maxDependents: 8,
  },
};

export function languageOf(path: string): LanguageName | undefined {
  return LANGUAGE_NAMES.find((name) => languageIdOf(name, path));
}

export function languageIdOf(name: LanguageName, path: string): string | undefined {
  return LANGUAGES[name].ids[extname(path).toLowerCase()];
}
