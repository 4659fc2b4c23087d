s/end_ns > self->start_ns ? end_ns - self->start_ns : 0/end_ns - self->start_ns/
