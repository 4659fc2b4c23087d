// Whether AddressSanitizer is watching; the two compilers say so differently.
#pragma once

#if defined(__SANITIZE_ADDRESS__)
#define WAITLAB_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WAITLAB_ASAN 1
#endif
#endif

#ifdef WAITLAB_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif
