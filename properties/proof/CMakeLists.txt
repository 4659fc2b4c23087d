# Apart from the tests, so that it is optimised.
waitlab_library(waitlab_rc11 rc11.cc)

waitlab_test(proof_test SOURCES loops_test.cc proofs_test.cc rc11_test.cc
             LIBRARIES waitlab_builtin waitlab_model waitlab_search waitlab_rc11)

file(GLOB proofs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/corpus ${PROJECT_SOURCE_DIR}/corpus/proofs/*.scn)
foreach(proof IN LISTS proofs)
  add_test(NAME corpus/${proof}.proved COMMAND waitlab prove --jobs 1 --time 120s ${PROJECT_SOURCE_DIR}/corpus/${proof})
endforeach()
