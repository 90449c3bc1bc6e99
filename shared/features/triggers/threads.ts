// Tiller derives the names of these threads itself, from a branch or from a GitHub issue.

export function threadOfBranch(branch: string): string {
  return `branch:${branch}`;
}

/** Issues and pull requests share their numbers. `repository` is OWNER/REPOSITORY. */
export function threadOfGitHub(repository: string, number: number | string): string {
  return `github:${repository.toLowerCase()}#${number}`;
}
