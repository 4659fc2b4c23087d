s/^  return waitlab_load(&cell->stamp, WAITLAB_RELAXED) == position + 1;/  return true;/
