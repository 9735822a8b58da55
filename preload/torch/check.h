// Makes sure that the tracer sees what it relies on in PyTorch. Where it does not, a leak would leave no
// trace, so the process gets a warning that prevents a pass.
#pragma once

// The hooks that every program needs. Call it once libtorch_cpu has been relocated.
void torch_check_hooks(void);

// The c10::StorageImpl of a new tensor that is not on the CPU. If it has just got device memory, that must
// have been recorded.
void torch_check_storage(const void *storage);
