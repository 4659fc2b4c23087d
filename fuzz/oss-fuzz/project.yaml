# export.sh fills in the repository and the contact, which depend on who publishes the project.
homepage: "@MAIN_REPO@"
main_repo: "@MAIN_REPO@"
primary_contact: "@PRIMARY_CONTACT@"
language: c++
architectures:
  - x86_64
sanitizers:
  - address
  - undefined
fuzzing_engines:
  - libfuzzer
  - afl
