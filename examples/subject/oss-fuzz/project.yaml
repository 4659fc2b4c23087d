# waitlab's export.sh fills in the repository and the contact.
homepage: "@MAIN_REPO@"
main_repo: "@MAIN_REPO@"
primary_contact: "@PRIMARY_CONTACT@"
language: c++
sanitizers:
  - address
  - undefined
fuzzing_engines:
  - libfuzzer
