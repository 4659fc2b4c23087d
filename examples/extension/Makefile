MODULE_big = wait_tracer
OBJS = attribution.o markers.o ring.o statistics.o wait_tracer.o

EXTENSION = wait_tracer
DATA = wait_tracer--1.0.sql

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# For CI. waitlab makes its own build, so this needs neither `all` nor `install`.
WAITLAB ?= waitlab
WAITLAB_FLAGS ?= --time 30s

.PHONY: explore
explore:
	$(WAITLAB) explore --extension $(srcdir) --pg-config $(PG_CONFIG) $(WAITLAB_FLAGS)
