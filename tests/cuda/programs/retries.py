"""Fills the device so that the allocator has to empty its cache and retry, which the program never notices."""

import torch

available, _ = torch.cuda.mem_get_info()
for share in (0.6, 0.7):
    torch.empty(int(share * available), dtype=torch.uint8, device="cuda")
print(torch.cuda.memory_stats()["num_alloc_retries"])
