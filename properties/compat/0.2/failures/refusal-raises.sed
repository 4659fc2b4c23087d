s/if (ring != NULL) {/if (ring == NULL) waitlab_raise("out of memory");\n    {/
