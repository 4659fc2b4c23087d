/* Comes before the first line of every file of an extension. */
#ifndef __ASSEMBLER__
#include "instrumentation.h"

#ifndef WAITLAB_LIVE_SERVER_HAS_WAIT_HOOKS
typedef void (*wait_event_hook_type)(uint32_t wait_event_info);
#endif
#endif
