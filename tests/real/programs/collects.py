"""Collects a model's outputs into several lists, and uses each in another way.

Usage: collects.py MODEL [LIST...]. The lists that are named are filled with NaN before they are used.
"""

import copy
import hashlib
import io
import pickle
import sys

import safetensors.torch
import torch
import torchvision
import transformers

torch.manual_seed(0)
if sys.argv[1] == "gpt2":
    gpt2 = transformers.GPT2Model(transformers.GPT2Config(n_layer=1, n_embd=256, n_head=4, vocab_size=100)).eval()

    def model():
        return gpt2(torch.randint(100, (4, 64))).last_hidden_state
else:
    trunk = torch.nn.Sequential(*list(torchvision.models.resnet18().children())[:5]).eval()

    def model():
        return trunk(torch.randn(1, 3, 128, 128))


forgotten, joined, saved, pickled, arrays, listed, copied, exported = [], [], [], [], [], [], [], []
scores = []
with torch.no_grad():
    for _ in range(20):
        forgotten.append(model())
        joined.append(model())
        saved.append(model())
        pickled.append(model())
        arrays.append(model())
        listed.append(model())
        copied.append(model())
        exported.append(model())
        scores.append(model().relu())

for name in sys.argv[2:]:
    for tensor in globals()[name]:
        tensor.fill_(torch.nan)

file = io.BytesIO()
torch.save(saved, file)
file.seek(0)
combine = torch.compile(lambda *parts: sum(parts)) if sys.argv[1] == "compiled" else lambda *parts: torch.cat(parts)
results = [
    combine(*joined),
    *torch.load(file),
    *pickle.loads(pickle.dumps(pickled)),
    *(torch.tensor(tensor.numpy().sum()) for tensor in arrays),
    *(torch.tensor(tensor.tolist()) for tensor in listed),
    *copy.deepcopy(copied),
    *safetensors.torch.load(safetensors.torch.save({str(i): t for i, t in enumerate(exported)})).values(),
]
print(hashlib.sha256(str(sorted(str(result.sum().item()) for result in results)).encode()).hexdigest())
