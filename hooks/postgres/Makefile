# For `waitlab explore --extension hooks/postgres`. To install pg_waitlab, use CMake.
#
# waitlab runs this in a copy of the folder, and says in WAITLAB_FOLDER where the original is.
ROOT := $(abspath $(or $(WAITLAB_FOLDER),.)/../..)

MODULE_big = pg_waitlab
OBJS = all_postgres.o all_attribute.o all_trace.o
EXTENSION = pg_waitlab
DATA = $(wildcard pg_waitlab--*.sql)

PG_CPPFLAGS = -I$(ROOT) -I$(ROOT)/hooks/include -idirafter fallback
PG_CXXFLAGS = -std=c++20 -fvisibility=hidden
SHLIB_LINK = -lstdc++

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# Each library is one unit, which compiles several times faster.
unit = printf '\#include "%s"\n' $(1) | $(CXX) $(CPPFLAGS) $(CXXFLAGS) -x c++ -c - -o $@

all_postgres.o:
	$(call unit,$(wildcard $(ROOT)/hooks/record/*.cc) $(ROOT)/hooks/record/native/clock.cc $(wildcard *.cc))

all_attribute.o all_trace.o: all_%.o:
	$(call unit,$(wildcard $(ROOT)/hooks/$*/*.cc)) -O0
