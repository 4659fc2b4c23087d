s/^  if (slot.ring != NULL) {/  waitlab_unlock(RINGS_LOCK);\n&/; /^  }$/{n;/waitlab_unlock/d}
