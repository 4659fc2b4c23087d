// What the recorder puts in its ring.
#pragma once

#include <waitlab/record_kinds.h>
