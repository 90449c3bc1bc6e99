// What an environment's language servers can be asked. Lines count from 1, and characters from 0 in UTF-16 code units.

import type { CodeSymbol, TextEdit } from "../../../../shared/protocol/editor";

export interface TextDocument {
  path: string;
  text: string;
}

export interface Position {
  path: string;
  line: number;
  character: number;
}

export interface CodeError {
  path: string;
  line: number;
  message: string;
  /** The server's name for this kind of error. */
  code?: string;
}

/** Each path in a query must be among the call's documents. */
export type LanguageQuery =
  | { kind: "errors"; paths: string[] }
  | { kind: "symbols"; paths: string[] }
  | { kind: "definition"; at: Position }
  | { kind: "references"; at: Position }
  | { kind: "rename"; at: Position; newName: string };

export interface LanguageAnswers {
  errors: CodeError[];
  symbols: (CodeSymbol & { path: string })[];
  definition: Position[];
  references: Position[];
  rename: TextEdit[];
}
