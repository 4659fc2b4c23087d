waitlab_test(attribute_test SOURCES charges_test.cc explanation_test.cc streaming_test.cc
             LIBRARIES waitlab_attribute)
