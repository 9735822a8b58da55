"""Runs each case as it is and as the advice has it, each in a child of its own. Prints "case fixed pid" for each."""

import collections
import contextlib
import os
import signal
import sys
import tempfile

import torch
import torch._dynamo  # once, rather than in each child's optimizer
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.set_num_threads(1)
DEVICE = os.environ.get("DEVICE", "cpu")
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def deep(width=16, wide=512, layers=4):
    return nn.Sequential(
        *[nn.Sequential(nn.Linear(width, wide), nn.GELU(), nn.Linear(wide, width)) for _ in range(layers)]
    )


def square(count=4):
    return nn.Sequential(*[nn.Linear(1024, 1024, bias=False) for _ in range(count)])


@case
def logits(fixed):
    head = nn.Linear(16, 4096)
    for _ in range(3):
        scores = head(torch.randn(512, 16))
        loss = F.cross_entropy(scores, torch.zeros(512, dtype=torch.long))
        if fixed:
            del scores
        loss.backward()


@case
def last_output(fixed):
    model = nn.Linear(16, 4096).requires_grad_(False)
    for _ in range(3):
        output = model(torch.randn(512, 16))
        if fixed:
            del output


class Pipeline:
    def run(self, fixed):
        self.features = torch.randn(2048, 1024)
        summary = self.features.mean(0)
        if fixed:
            del self.features
        return (torch.randn(4096, 1024) @ summary).sum()


@case
def attribute(fixed):
    Pipeline().run(fixed)


@case
def encoder(fixed):
    teacher = square().requires_grad_(False)
    prompt = teacher(torch.randn(8, 1024))
    if fixed:
        del teacher
    square(6).requires_grad_(False)(prompt)


@case
def handler(fixed):
    def attempt():
        features = torch.randn(2048, 1024)
        raise ValueError(float(features.sum()))

    try:
        attempt()
    except ValueError:
        if not fixed:
            return torch.randn(4096, 1024).sum()
    return torch.randn(4096, 1024).sum()


@case
def kept_error(fixed):
    model, error = deep(), None

    def step(size):
        output = model(torch.randn(size, 16))
        if size > 512:
            raise MemoryError
        output.sum().backward()

    try:
        step(1024)
    except MemoryError as caught:
        error = str(caught) if fixed else caught
    step(512)
    return error


@case
def argument(_):
    class Pool(nn.Module):
        def forward(self, x):
            summary = x.sum(0)
            return torch.randn(4096, 1024) @ summary

    Pool()(torch.randn(2048, 1024))


@case
def used_in_a_loop(_):
    for _epoch in range(3):
        shuffled = torch.randn(4096, 512)
        for start in range(0, 4096, 128):
            (shuffled[start : start + 128] * shuffled.mean()).sum()
        torch.randn(4096, 1024).sum()


@case
def named_later(_):
    raw = torch.randn(4096, 512)
    mean = raw.mean()
    for _ in range(3):
        (torch.randn(4096, 1024) - mean).sum()
    return len(raw)


@case
def attribute_of_next_call(_):
    class Validator:
        def __init__(self):
            self.outputs = []

        def step(self):
            output = torch.randn(1024, 512)
            self.outputs.append((output.mean(), output))

    validator = Validator()
    for _ in range(8):
        validator.step()
    return torch.stack([mean for mean, _ in validator.outputs])


@case
def filled_by_a_loop(_):
    log = []
    for _ in range(8):
        output = torch.randn(1024, 512)
        log.append((output.mean(), output))
    torch.randn(1024, 512).sum()


@case
def read_by_each_call(_):
    class Meter:
        def __init__(self):
            self.table = torch.randn(4096, 512)

        def score(self, rows):
            mean = self.table.mean()
            return (torch.randn(rows, 1024) - mean).sum()

    meter = Meter()
    for rows in (1024, 2048, 4096):
        meter.score(rows)


@case
def replaced_by_its_reader(_):
    layers = [nn.Sequential(nn.Linear(512, 512), nn.GELU()).requires_grad_(False) for _ in range(6)]
    inputs = [torch.randn(2048, 512) for _ in range(4)]
    for layer in layers:
        for each in inputs:
            layer(each)
        inputs = [layer(each) for each in inputs]
    return inputs[0].mean()


@case
def retried_in_a_named_handler(_):
    def forward(rows):
        hidden = torch.randn(rows, 1024).relu_()
        if rows > 4096:
            raise MemoryError
        return hidden.sum()

    try:
        forward(8192)
    except MemoryError as error:
        forward(4096) + forward(4096)


@case
def partly_used_line(_):
    model, critic = deep(), deep(wide=4096, layers=1)
    inputs = torch.randn(512, 16)
    delta = torch.zeros_like(inputs, requires_grad=True)
    for _ in range(3):
        loss = model(inputs + delta).sum() - F.mse_loss(critic(inputs + delta), critic(inputs))
        torch.autograd.grad(loss, delta)


@case
def kept_by_a_hook(_):
    teacher, outputs = nn.Linear(16, 2048).requires_grad_(False), []
    teacher.register_forward_hook(lambda layer, inputs, output: outputs.append(output))
    for _ in range(8):
        teacher(torch.randn(512, 16))
        outputs[-1].square().mean()


@case
def handed_on_by_a_deque(_):
    frames = collections.deque()
    for _ in range(8):
        frames.append(torch.randn(1024, 512))
    kept = [frames.popleft() for _ in range(8)]
    torch.randn(4096, 1024).sum()
    return torch.stack([each.sum() for each in kept])


@case
def kept_by_another(_):
    def remember(features, kept=[]):  # noqa: B006
        kept.append(features)
        return features

    for _ in range(12):
        features = remember(torch.randn(1024, 512))
        features.sum()


@case
def passing_view(_):
    kept = []
    for _ in range(8):
        kept.append(torch.randn(1024, 512))
        int(kept[-1][-1].argmax())


@case
def spent_graph(fixed):
    model, kept = nn.Linear(512, 1), []
    for _ in range(8):
        score = model(torch.randn(1024, 512).requires_grad_()).mean()
        score.backward()
        kept.append(score.detach() if fixed else score)


@case
def view(fixed):
    rows = []
    for _ in range(8):
        whole = torch.randn(1024, 512)
        rows.append(whole[:64].clone() if fixed else whole[:64])
        del whole
    sum(row.sum() for row in rows)


@case
def no_backward(fixed):
    model = deep()
    for _ in range(2):
        with torch.no_grad() if fixed else contextlib.nullcontext():
            float(model(torch.randn(2048, 16)).sum().detach())


@case
def micro_batches(fixed):
    model = deep()
    for _ in range(2):
        total = 0
        for _ in range(3):
            loss = model(torch.randn(512, 16)).mean()
            if fixed:
                loss.backward()
            else:
                total = total + loss
        if not fixed:
            total.backward()


@case
def gradients(fixed):
    model = square(2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        loss = model(torch.randn(4, 1024)).sum() + torch.randn(4096, 1024).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if fixed:
            optimizer.zero_grad()


@case
def checkpointing(fixed):
    model = deep()

    class Stack(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(model)

        def forward(self, x):
            for layer in self.layers:
                x = checkpoint(layer, x, use_reentrant=False) if fixed else layer(x)
            return x

    stack = Stack()
    for _ in range(2):
        stack(torch.randn(2048, 16)).sum().backward()


@case
def chunks(fixed):
    keys = torch.randn(2048, 8)
    for queries in keys.chunk(8 if fixed else 1):
        (queries @ keys.T).softmax(-1) @ keys


@case
def chunked_loss(fixed):
    head, hidden = nn.Linear(16, 4096), torch.randn(512, 16, requires_grad=True)

    def loss_of(rows):
        return F.cross_entropy(head(rows), torch.zeros(len(rows), dtype=torch.long))

    for _ in range(2):
        if fixed:
            sum(checkpoint(loss_of, rows, use_reentrant=False) for rows in hidden.chunk(8)).backward()
        else:
            loss_of(hidden).backward()


@case
def joined(fixed):
    model, results = nn.Linear(16, 2048).requires_grad_(False), torch.empty(0)
    for _ in range(8):
        if fixed:
            results = torch.cat((results, model(torch.randn(256, 16)).amax(1)))
        else:
            results = torch.cat((results, model(torch.randn(256, 16))))
    results.sum()


@case
def concatenation(fixed):
    if fixed:
        result = torch.empty(8, 512, 1024)
        for i in range(8):
            result[i] = torch.randn(512, 1024)
    else:
        result = torch.stack([torch.randn(512, 1024) for _ in range(8)])
    result.sum()


def write_weights(path):
    torch.save({f"{i}.weight": torch.zeros(1024, 1024) for i in range(4)}, path)


@case
def loading(fixed):
    with tempfile.NamedTemporaryFile() as file:
        write_weights(file.name)
        with torch.device("meta" if fixed else "cpu"):
            model = square()
        model.load_state_dict(torch.load(file.name), assign=fixed)
        model(torch.randn(1, 1024))


@case
def saving(fixed):
    model = square()
    state = model.state_dict() if fixed else {name: value.clone() for name, value in model.state_dict().items()}
    with tempfile.NamedTemporaryFile() as file:
        torch.save(state, file.name)


def train(model, optimizer, batch):
    for _ in range(2):
        model(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


@case
def optimizer_state(fixed):
    model = square(2)
    train(model, (torch.optim.SGD if fixed else torch.optim.Adam)(model.parameters(), 0.1), torch.randn(4, 1024))


@case
def frozen(fixed):
    model = nn.Sequential(nn.Embedding(16384, 64).requires_grad_(not fixed), nn.Linear(64, 256))
    train(model, torch.optim.Adam(model.parameters()), torch.arange(8))


@case
def fused(fixed):
    model = square(1)
    train(model, torch.optim.Adam(model.parameters(), fused=fixed), torch.randn(4, 1024))


@case
def two_peaks(fixed):
    first = torch.randn(2048, 1024)
    if fixed:
        del first
    torch.randn(4096, 1024).sum()
    first = None
    second = torch.randn(2048, 1024)
    if fixed:
        del second
    torch.randn(4096, 1024).sum()


def classify(head, sizes):
    for size in sizes:
        scores = head(torch.randn(size, 16))
        loss = F.cross_entropy(scores, torch.zeros(size, dtype=torch.long))
        loss.backward()


@case
def killed(_):
    classify(nn.Linear(16, 4096), [512] * 3)
    os.kill(os.getpid(), signal.SIGKILL)


@case
def longer_batch(_):
    classify(nn.Linear(16, 4096), [2] * 600 + [1024, 2])


@case
def read_by_numpy(_):
    table = torch.randn(2048, 1024)
    array = table.numpy()
    torch.randn(4096, 1024).sum()
    array.sum()


@case
def read_after_a_gap(_):
    table, model = torch.randn(2048, 1024), nn.Linear(64, 64).requires_grad_(False)
    torch.randn(4096, 1024).sum()
    for _ in range(4000):
        model(torch.zeros(64, 64))
    table.sum()


@case
def generation(_):
    class Decoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.key = nn.Linear(16, 4096)

        def forward(self, token, past):
            past = torch.cat((past, self.key(token)))
            return token + past.mean(), past

    def generate(model):
        token, past_key_values = torch.randn(16, 16), torch.empty(0)
        for _ in range(16):
            token, past_key_values = model(token, past_key_values)

    generate(Decoder().requires_grad_(False))


for argument in sys.argv[1:]:
    name, _, fixed = argument.partition("+")
    if not (pid := os.fork()):
        with torch.device(DEVICE) if DEVICE != "cpu" else contextlib.nullcontext():
            CASES[name](bool(fixed))
        sys.stdout.flush()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] in (0, signal.SIGKILL)
    print(argument, pid, flush=True)
