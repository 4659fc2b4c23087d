waitlab_test(live_build_test SOURCES build_test.cc spec_test.cc
             LIBRARIES waitlab_live_build waitlab_scenario)
