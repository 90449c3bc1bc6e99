import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { displayPath } from "../../platform/environment/paths";
import { textOf } from "../../platform/environment/text";
import { locate } from "../approvals/access";
import { openDocument, requireText, UNSAVED_NOTE } from "./documents";
import { FilePath } from "./file-change";
import { maskerFor } from "./masks";
import { MAX_MEDIA_BYTES, Pages, readMedia } from "./media";
import { pageOf, pageOfText, type PageRequest } from "./page";
import description from "./read.md";
import { defineTool, ToolError, type ToolResult, type Workspace } from "./tool";

const MEDIA_NAME = /\.(pdf|png|jpe?g|gif|webp)$/i;

type ReadRequest = PageRequest & { pages?: string };

export const read = defineTool({
  name: "Read",
  description,
  input: z.object({
    file_path: FilePath,
    offset: z.int().min(0).optional().describe("The first line, from 1."),
    limit: z.int().min(1).optional(),
    column: z.int().min(1).optional(),
    pages: Pages.describe('Of a PDF, such as "3-5".'),
  }),
  async prepare({ file_path, offset, ...page }, context) {
    const { kind, ...place } = await locate(context.environment, context.workDir, file_path);
    return {
      access: { kind: "read", ...place },
      async run() {
        if (kind === "folder") throw new ToolError(`${file_path} is a folder. List it with Glob.`);
        return readForModel(context, place.path, { ...page, offset: offset || 1 }, context.signal);
      },
    };
  },
});

/** A file as the model gets it, whether it asked or the user attached it. */
export async function readForModel(
  workspace: Workspace,
  path: string,
  page: ReadRequest = {},
  signal?: AbortSignal,
): Promise<ToolResult> {
  const name = displayPath(workspace.state.workDir, path);
  const asMedia = (bytes: Uint8Array): Promise<ToolResult | undefined> =>
    readMedia(
      workspace.services.store.blobs,
      { name, bytes, isLabelledPdf: /\.pdf$/i.test(path), pages: pdfPagesOf(page) },
      signal,
    );
  // Such a file may be larger than a text, and neither an editor's buffer nor an encoding applies to it.
  const file = MEDIA_NAME.test(path) && (await workspace.environment.readFile({ path, maxBytes: MAX_MEDIA_BYTES }));
  const named = file && (await asMedia(file.bytes));
  if (named) return named;

  const document = await openDocument(workspace, path);
  if (!document) throw new ToolError(`${name} does not exist. Find the right path with Glob.`);
  const { bytes, version, isUnsaved } = document;
  const misnamed = await asMedia(bytes);
  if (misnamed) return misnamed;
  requireText(name, document);
  const cells = /\.ipynb$/i.test(path) ? (await import("../files/notebook")).describeNotebook(document) : undefined;
  // The whole file is masked, as a page may begin or end inside a secret.
  const text = cells ?? textOf(bytes);
  const masked = maskerFor(workspace, path, text).mask(text);
  const { text: output, unread } =
    cells !== undefined || isUtf8(bytes) ? pageOfText(name, masked, page) : pageOf(name, bytes, page);
  return {
    output: isUnsaved ? `${output}\n(${UNSAVED_NOTE})` : output,
    file: { path, version, ...(unread.length && { unread }) },
  };
}

/** A model that pages through a PDF as through a text gets pages in place of lines. */
function pdfPagesOf({ pages, offset = 1, limit }: ReadRequest): string {
  return pages || `${offset}-${limit ? offset + limit - 1 : ""}`;
}
