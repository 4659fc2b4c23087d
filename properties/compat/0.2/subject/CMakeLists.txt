cmake_minimum_required(VERSION 3.25)
project(tiny_recorder LANGUAGES C CXX)

set(WAITLAB_SOURCE "" CACHE PATH "A waitlab checkout, which only the fuzz target needs")

if(WAITLAB_SOURCE)
  set(WAITLAB_TESTBED ON CACHE BOOL "")
  set(WAITLAB_CLI OFF CACHE BOOL "")
  add_subdirectory(${WAITLAB_SOURCE} waitlab EXCLUDE_FROM_ALL)
  waitlab_add_subject_fuzzer(tiny_recorder_fuzzer tiny_recorder.c)
else()
  find_package(waitlab REQUIRED)
endif()

waitlab_add_subject(tiny_recorder tiny_recorder.c)
