s/^  Ring\* old = slot->ring;/  if (self->info.slot > 1 \&\& slot[-1].ring_id == 0) waitlab_raise("the slot before is unused");\n&/
