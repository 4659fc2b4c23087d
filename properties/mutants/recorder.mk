# Builds a copy of hooks/record as a subject, for `waitlab mutate --build`. It runs in that copy.
# ROOT is the checkout, and COMPILE the compiler with its flags and its precompiled header.

objects := $(patsubst %.cc,objects/%.o,$(wildcard *.cc) builtin.cc)
vpath builtin.cc $(ROOT)/sim/subject

$(WAITLAB_LIBRARY): $(objects)
	$(firstword $(COMPILE)) -shared $^ -o $@

# The link makes "hooks/record/ring.h" mean the copy's.
objects/%.o: %.cc | objects/hooks/record
	$(COMPILE) -MMD -I objects -I $(ROOT) -I $(ROOT)/hooks/include -c $< -o $@

objects/hooks/record:
	mkdir -p objects/hooks
	ln -s ../.. $@

-include $(objects:.o=.d)
