// Assertions about the test-bed's own state. They are on in every build, since a test-bed that goes
// on after one has failed gives verdicts that mean nothing.
#pragma once

#include <absl/base/internal/raw_logging.h>

#define WAITLAB_CHECK(condition) ABSL_RAW_CHECK(condition, "this is a bug in waitlab")
