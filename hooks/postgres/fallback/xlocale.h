/* A server built against an older glibc asks for this header, whose contents are now here. */
#include <locale.h>
