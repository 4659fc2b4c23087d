# These sources are compiled once for each binding of platform.h.
set(sources collector.cc event_index.cc io_cells.cc io_histograms.cc ledger.cc recorder.cc
    reference_markers.cc ring.cc ring_slot.cc scope_tracker.cc statistics.cc)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY WAITLAB_RECORD_SOURCES ${sources})

waitlab_library(waitlab_record ${sources} native/clock.cc)
target_compile_options(waitlab_record PRIVATE -fno-exceptions -fno-rtti -fno-plt)

find_package(Threads REQUIRED)
# In one archive with the recorder that calls it, so that the order of linking cannot matter.
waitlab_library(waitlab_thread_host native/thread_host.cc $<TARGET_OBJECTS:waitlab_record>)
target_link_libraries(waitlab_thread_host PUBLIC waitlab_record Threads::Threads)
