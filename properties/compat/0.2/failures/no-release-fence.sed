/waitlab_fence(WAITLAB_RELEASE)/d
