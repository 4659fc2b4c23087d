# The settings that every target of this project shares.

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_EXTENSIONS OFF)

function(waitlab_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${waitlab_SOURCE_DIR}>
                                              $<BUILD_INTERFACE:${waitlab_SOURCE_DIR}/hooks/include>)
  # Designated initialisers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                         -Wno-missing-field-initializers $<$<BOOL:${WAITLAB_WERROR}>:-Werror>)
  # Nothing replaces these functions at load time, so position-independent code may inline them.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # Source locations in reports are relative to the checkout.
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${waitlab_SOURCE_DIR}/=)
endfunction()

function(waitlab_library target)
  add_library(${target} STATIC ${ARGN})
  waitlab_configure(${target})
endfunction()

function(waitlab_executable target)
  add_executable(${target} ${ARGN})
  waitlab_configure(${target})
endfunction()

# For code in which little time is spent, and which compiles in half the time this way.
function(waitlab_optimise_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
  endforeach()
endfunction()

# g++ stops inlining once a unit has grown by 40%, which leaves a hot library's smallest calls.
function(waitlab_inline_freely)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=300
                           --param=large-function-growth=300 --param=max-inline-insns-auto=30>)
  endforeach()
endfunction()
