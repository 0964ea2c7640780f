version: 1
name: gitea
hosts:
  write: [git.test]
queries:
  - {host: git.test, path: /*/*/markup}
  - {host: git.test, path: /-/fetch-redirect}
