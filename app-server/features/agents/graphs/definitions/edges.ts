// Graph traversal, for both a definition's edges and a plan's.

export interface Link {
  from: string;
  to: string;
}

export function groupLinksBy<T extends Link>(links: T[], end: keyof Link): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const link of links) {
    const group = groups.get(link[end]);
    if (group) group.push(link);
    else groups.set(link[end], [link]);
  }
  return groups;
}

/** The result includes `start` itself. */
export function reachableFrom(start: string, leaving: Map<string, Link[]>): Set<string> {
  const reached = new Set([start]);
  for (const id of reached) for (const { to } of leaving.get(id) ?? []) reached.add(to);
  return reached;
}

/** Orders the ids so that each comes after those that lead to it. If there is a cycle, the result has that instead. */
export function topologicalOrder(ids: string[], links: Link[]): { order: string[]; cycle?: string[] } {
  const arriving = groupLinksBy(links, "to");
  const done = new Set<string>();
  const path = new Set<string>();
  function visit(id: string): string[] | undefined {
    if (done.has(id)) return undefined;
    if (path.has(id)) return [...[...path].slice([...path].indexOf(id)), id].reverse();
    path.add(id);
    for (const { from } of arriving.get(id) ?? []) {
      const cycle = visit(from);
      if (cycle) return cycle;
    }
    path.delete(id);
    done.add(id);
    return undefined;
  }
  for (const id of ids) {
    const cycle = visit(id);
    if (cycle) return { order: [], cycle };
  }
  return { order: [...done] };
}
