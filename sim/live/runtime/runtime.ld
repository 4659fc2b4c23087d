/* Gives the variables that memory.h describes pages of their own, which can then be shared. */
SECTIONS {
  .waitlab ALIGN(4096) : {
    waitlab_shared_begin = .;
    *(.waitlab.shared)
    . = ALIGN(4096);
    waitlab_lasting_begin = .;
    *(.waitlab.lasting)
    . = ALIGN(4096);
    waitlab_lasting_end = .;
  }
} INSERT AFTER .data;
