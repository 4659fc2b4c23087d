s/^  if (old != NULL) waitlab_deallocate(old);/  if (old != NULL \&\& ring != NULL) waitlab_raise("the last owner left its ring");\n&/
