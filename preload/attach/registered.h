// Finds the host memory that is registered with the CUDA driver, whose calls an attach does not see, and has
// it left out of the copies. It calls the driver, so it is not for hooks.
#pragma once

void registered_find(void);

// The same, if the kernel says that pages were pinned or released since.
void registered_keep_up(void);
