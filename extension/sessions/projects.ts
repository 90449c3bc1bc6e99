import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Project } from "../../shared/features/center/protocol";
import { confirm, type Commands } from "../notify";
import type { Server } from "../server/server";
import { t, tCount } from "../l10n";
import { requireFolder } from "../workspace";
import type { SessionList } from "./session-list";

/** The row of a project or, if `folder` is set, of one of its paths. */
interface ProjectRow {
  owner: Project;
  folder?: string;
}

/** The Projects view, with each project's work paths. */
export function showProjectTree(server: Server, sessions: SessionList): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  let shown = sessions.projects;
  return vscode.Disposable.from(
    changed,
    vscode.window.registerTreeDataProvider<ProjectRow>("tiller.projects", {
      onDidChangeTreeData: changed.event,
      getChildren(row) {
        server.connectUnlessDown();
        return row ? pathRows(row.owner) : shown.map((owner) => ({ owner }));
      },
      getTreeItem: projectItem,
    }),
    sessions.onDidChange(() => {
      // Unchanged rows are not redrawn, because the editor drops a click that comes during a redraw.
      if (isDeepStrictEqual(sessions.projects, shown)) return;
      shown = sessions.projects;
      changed.fire();
    }),
  );
}

function pathRows(owner: Project): ProjectRow[] {
  return [owner.path, ...owner.workPaths].map((folder) => ({ owner, folder }));
}

function projectItem({ owner, folder }: ProjectRow): vscode.TreeItem {
  const { path, workPaths, activePath } = owner;
  if (!folder) {
    return {
      id: `project ${path} ${workPaths.length > 0}`,
      label: basename(path),
      description: describePaths(owner),
      tooltip: path,
      iconPath: new vscode.ThemeIcon("project"),
      collapsibleState: workPaths.length ? vscode.TreeItemCollapsibleState.Expanded : undefined,
      contextValue: "project",
    };
  }
  const isActive = folder === activePath;
  const pathKind = folder === path ? "mainPath" : "workPath";
  return {
    id: `path ${folder}`,
    label: basename(folder),
    description: [folder === path && t("main"), isActive && t("active")].filter(Boolean).join(" · "),
    tooltip: folder,
    iconPath: new vscode.ThemeIcon(isActive ? "folder-active" : "folder"),
    contextValue: isActive ? "activePath" : pathKind,
  };
}

function describePaths({ path, workPaths, activePath }: Project): string | undefined {
  if (activePath !== path) return t("working in {0}", basename(activePath));
  return workPaths.length ? tCount(workPaths.length + 1, "{0} path", "{0} paths") : undefined;
}

export function projectCommands(server: Server, sessions: SessionList): Commands {
  const thenReload = (run: (row: ProjectRow) => Promise<unknown>) => (row: ProjectRow) =>
    run(row).then(() => sessions.load());

  return {
    "tiller.addWorkPath": thenReload(async (row: ProjectRow | undefined) => {
      const project = row?.owner.path ?? requireFolder();
      const options = {
        canSelectFiles: false,
        canSelectFolders: true,
        title: t("Add a Work Path"),
        openLabel: t("Add"),
      };
      const [folder] = (await vscode.window.showOpenDialog(options)) ?? [];
      if (folder) await server.request("project/addPath", { project, path: folder.fsPath });
    }),

    "tiller.switchWorkPath": thenReload(({ owner, folder = owner.path }) =>
      server.request("project/switchPath", { project: owner.path, path: folder }),
    ),

    "tiller.removeWorkPath": thenReload(async ({ owner, folder = "" }) => {
      if (await confirm(t("Remove {0} from the project?", folder), t("No file is touched."), t("Remove")))
        await server.request("project/removePath", { project: owner.path, path: folder, confirm: true });
    }),

    "tiller.forgetProject": thenReload(async ({ owner: { path } }) => {
      if (
        await confirm(
          t("Forget the project {0}?", basename(path)),
          t("Its sessions and files stay. Opening its folder brings it back."),
          t("Forget"),
        )
      )
        await server.request("project/unregister", { project: path, confirm: true });
    }),
  };
}
