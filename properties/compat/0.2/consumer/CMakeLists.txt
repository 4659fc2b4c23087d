cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(WAITLAB_URL)
  include(FetchContent)
  FetchContent_Declare(waitlab GIT_REPOSITORY ${WAITLAB_URL} GIT_TAG ${WAITLAB_TAG})
  FetchContent_MakeAvailable(waitlab)
else()
  find_package(waitlab REQUIRED)
endif()

add_executable(consumer consumer.cc)
target_link_libraries(consumer PRIVATE waitlab::thread_host waitlab::attribute)
