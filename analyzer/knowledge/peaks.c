#include "analyzer/knowledge/peaks.h"

#define DDP_BUCKETS                                                                                          \
    "*/torch/nn/parallel/distributed.py:_ddp_init_helper|*/torch/nn/parallel/distributed.py:_pre_forward"

const struct known_buffer KNOWN_BUFFERS[] = {
    {DDP_BUCKETS, "DDP's reducer", false},
    {"*/torch/distributed/*fsdp*:_init_sharded_param|*/torch/distributed/fsdp/_flat_param.py:_get_shard",
     "FSDP's shards", true},
    {"*/torch/distributed/*fsdp*:alloc_storage|*/torch/distributed/*fsdp*:init_all_gather_outputs|"
     "*/torch/distributed/fsdp/_flat_param.py:_alloc_padded_unsharded_flat_param",
     "FSDP's gathered parameters", true},
    {"*/torch/distributed/*fsdp*:foreach_all_gather|*/torch/distributed/*fsdp*:foreach_reduce",
     "FSDP's buffers", false},
    {0}};

// Of the rows with one effect, the first that fits counts.
const struct known_setting KNOWN_SETTINGS[] = {
    {EFFECT_GRADIENTS_ARE_VIEWS, true, DDP_BUCKETS,
     "DDP's buckets are a second copy of the gradients. Pass gradient_as_bucket_view=True to "
     "DistributedDataParallel."},
    {EFFECT_NO_TEMPORARIES, true,
     "*/torch/optim/adam*.py:_single_tensor_adam*|*/torch/optim/adam*.py:_multi_tensor_adam*",
     "The optimizer's step makes temporaries as large as the parameters. Pass fused=True to it, which on a "
     "CPU "
     "needs PyTorch 2.4."},
    {EFFECT_ONE_COPY, true, "*/torch/nn/modules/module.py:_load_from_state_dict",
     "The weights are in memory twice while they are loaded. Build the model under `with "
     "torch.device(\"meta\")`, and pass assign=True to load_state_dict(). That replaces the parameters, so "
     "make the optimizer, and any copy of the model, afterwards."},
    {EFFECT_NOT_JOINED, false, "*/transformers/trainer.py:evaluation_loop",
     "The evaluation joins the logits of all its batches. Give the Trainer a preprocess_logits_for_metrics "
     "that "
     "reduces them, as with argmax."},
    {EFFECT_NOT_JOINED, false, "*/torch/nn/modules/module.py:_call_impl", 0}, // a model needs what it joins
    {EFFECT_NOT_JOINED, false, "*",
     "These results are all kept, and then joined. Reduce each to what is needed before keeping it."},
    {EFFECT_ALLOCATED_ONCE, true, "*/transformers/trainer.py:evaluation_loop", 0}, // not the user's to change
    {EFFECT_ALLOCATED_ONCE, true, "*/transformers/cache_utils.py:update",
     "The cache is copied for each token. Pass cache_implementation=\"static\" to generate()."},
    {EFFECT_ALLOCATED_ONCE, true, "*",
     "torch.cat and torch.stack need their parts and their result at once. Allocate the result first, and "
     "write each part into it as it is made."},
    {0}};
