# What a coding agent should know about a project. `single: true`: a new value replaces the old.
entities:
  we:
    description: The project and its team.
    aliases: [the project, this project, the repo, this repo, the repository, the team]
    properties:
      package manager: {single: true}
      CI: {single: true, aliases: [CI system, CI provider, continuous integration]}
      database: {single: true, aliases: [db, 数据库]}
      default branch: {single: true, aliases: [main branch]}
      test command: {single: true}
      test framework: {single: true, aliases: [test runner]}
      formatter: {single: true}
      region: {single: true}
      language: {single: false}
      convention: {single: false, description: 'How code, commits and reviews are done here.'}
  service:
    description: Something that is built and deployed.
    id_fields: [service, service_name]
    properties:
      owner: {single: true, aliases: [owned by, maintainer]}
      port: {single: true}
      version: {single: true}
      dependency: {single: false, aliases: [depend on]}
  developer:
    description: A person on the team.
    properties:
      editor: {single: true, aliases: [IDE]}
      indentation: {single: true}
      responsibility: {single: false}
