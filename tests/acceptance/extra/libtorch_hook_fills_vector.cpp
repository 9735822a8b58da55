// Smooths a weight's gradient in a hook, which remembers the gradients that it has seen.
#include <torch/types.h>

#include <iostream>
#include <memory>
#include <string>
#include <vector>

static void smooth_gradient(const torch::Tensor &weight, bool bounded)
{
    auto history = std::make_shared<std::vector<torch::Tensor>>();
    weight.register_hook([history, bounded](const torch::Tensor &grad) {
        if (bounded && history->size() == 2)
            history->erase(history->begin());
        history->push_back(grad.clone()); // site culprit
        return (history->front() + history->back()) / 2;
    });
}

int main(int argc, char **argv)
{
    const bool fixed = argc > 1 && std::string(argv[1]) == "--fixed";
    torch::manual_seed(0);

    torch::Tensor weight = torch::randn({512, 192}).requires_grad_();
    smooth_gradient(weight, fixed);
    for (int step = 0; step < 30; ++step) {
        torch::Tensor loss = torch::randn({8, 512}).mm(weight).pow(2).mean();
        loss.backward();
    }
    std::cout << "gradient " << weight.grad().norm().item<float>() << "\n";
    return 0;
}
