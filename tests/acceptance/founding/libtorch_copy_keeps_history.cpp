// Runs a TorchScript segmenter on a stream of frames and copies each mask into one buffer.
#include <torch/script.h>

#include <cstdlib>
#include <iostream>
#include <string>

static torch::jit::Module make_segmenter()
{
    torch::jit::Module module("Segmenter");
    module.register_parameter("first", torch::randn({16, 3, 3, 3}).mul(0.1).requires_grad_(), false);
    module.register_parameter("last", torch::randn({1, 16, 3, 3}).mul(0.1).requires_grad_(), false);
    module.define(R"(
def forward(self, x):
    hidden = torch.relu(torch.conv2d(x, self.first, None, [1, 1], [1, 1]))
    return torch.sigmoid(torch.conv2d(hidden, self.last, None, [1, 1], [1, 1]))
)");
    return module;
}

int main(int argc, char **argv)
{
    bool fixed = false;
    int steps = 30;
    for (int i = 1; i < argc; ++i) {
        const std::string arg = argv[i];
        if (arg == "--fixed") {
            fixed = true;
        } else if (arg == "--steps" && i + 1 < argc) {
            steps = std::atoi(argv[++i]);
        } else {
            std::cerr << "usage: " << argv[0] << " [--fixed] [--steps N]\n";
            return 2;
        }
    }
    torch::manual_seed(0);

    torch::jit::Module model = make_segmenter();
    torch::Tensor canvas = torch::zeros({1, 96, 96});
    torch::AutoGradMode grad_mode(!fixed);
    for (int step = 0; step < steps; ++step) {
        torch::Tensor frame = torch::rand({1, 3, 96, 96});      // site
        torch::Tensor mask = model.forward({frame}).toTensor(); // site
        canvas.copy_(mask[0]);                                  // culprit
    }
    std::cout << "coverage " << canvas.mean().item<float>() << "\n";
    return 0;
}
