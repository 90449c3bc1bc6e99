// The names of the threads that Tiller knows by itself.

export function threadOfBranch(branch: string): string {
  return `branch:${branch}`;
}

/** Issues and pull requests share their numbers. `repository` is OWNER/REPOSITORY. */
export function threadOfGitHub(repository: string, number: number | string): string {
  return `github:${repository.toLowerCase()}#${number}`;
}
