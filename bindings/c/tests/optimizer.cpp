// Tests shoal/optimizer.hpp. bindings/tests/test_installed.py runs it under sanitisers.

#include <shoal/optimizer.hpp>

#include "support.h"

namespace {

using Words = std::vector<uint32_t>;
Words lighting;

struct Logged : shoal::Optimizer {
    explicit Logged(spv_target_env environment = SPV_ENV_VULKAN_1_0) : Optimizer(environment) {
        SetMessageConsumer([this](spv_message_level_t level, const char*, const spv_position_t&, const char* text) {
            log += (level == SPV_MSG_WARNING ? "warning: " : "error: ") + std::string(text) + "\n";
        });
    }

    bool Said(const char* text) const { return log.find(text) != std::string::npos; }

    std::string log;
};

Words Optimized(const shoal::Optimizer& optimizer, const shoal::OptimizerOptions& options = {}) {
    Words words = lighting;
    CHECK(optimizer.Run(words.data(), words.size(), &words, options));
    return words;
}

Words WithFlags(const std::vector<std::string>& flags) {
    Logged optimizer;
    CHECK(optimizer.RegisterPassesFromFlags(flags));
    return Optimized(optimizer);
}

bool Names(const Words& words, const char* name) { return holds_text(words.data(), 4 * words.size(), name); }

void OnlyWhatIsRegisteredIsDone() {
    CHECK(Names(Optimized(Logged()), "shade(") && !Names(WithFlags({"-O"}), "shade("));
    CHECK(Optimized(Logged().RegisterPerformancePasses()) == WithFlags({"-O"}));
    CHECK(Optimized(Logged().RegisterSizePasses(true)) == WithFlags({"-Os", "--preserve-interface"}));
    CHECK(Optimized(Logged().RegisterLegalizationPasses().SetValidateAfterAll(true)) == WithFlags({"--legalize-hlsl"}));
    CHECK(!Names(Optimized(Logged().RegisterPass(shoal::CreateStripDebugInfoPass())), "albedo_map"));

    Logged passes;
    passes.RegisterPass(shoal::CreateSetSpecConstantDefaultValuePass({{0, "5"}, {1, "true"}}))
        .RegisterPass(shoal::CreateScalarReplacementPass())
        .RegisterPass(shoal::CreateLoopUnrollPass(false, 2))
        .RegisterPass(shoal::CreateAggressiveDCEPass());
    CHECK(Optimized(passes) == WithFlags({"--set-spec-const-default-value=0:5 1:true", "-O"}));
    CHECK(Optimized(passes) != WithFlags({"-O"}));
}

void OptionsCanBeSetAndCleared() {
    shoal::OptimizerOptions options;
    options.set_preserve_bindings(true);
    CHECK(Names(Optimized(Logged().RegisterPerformancePasses(), options), "detail_map"));
    options.set_preserve_bindings(false);
    CHECK(!Names(Optimized(Logged().RegisterPerformancePasses(), options), "detail_map"));
}

void TheEnvironmentLimitsTheVersion() {
    Words newer = lighting, output = {7};
    newer[1] = 0x10300;
    Logged optimizer;
    CHECK(!optimizer.Run(newer.data(), newer.size(), &output) && output == Words{7});
    CHECK(optimizer.Said("error: SPIR-V 1.3 is too new for the target environment vulkan1.0"));

    shoal::ValidatorOptions relaxed;
    relaxed.SetScalarBlockLayout(true);
    CHECK(optimizer.Run(newer.data(), newer.size(), &output, relaxed, true));
    optimizer.SetTargetEnv(SPV_ENV_VULKAN_1_1);
    CHECK(optimizer.Run(newer.data(), newer.size(), &output));
    for (int environment = 0; environment < SPV_ENV_MAX; environment++) {
        const bool runs = Logged(spv_target_env(environment)).Run(lighting.data(), lighting.size(), &output);
        CHECK(runs == (environment != SPV_ENV_WEBGPU_0));
    }
}

void MessagesReachTheConsumer() {
    Logged optimizer;
    Words output;
    CHECK(!optimizer.RegisterPassesFromFlags({"-O", "--made-up", "--strip-debug"}) && optimizer.Said("--made-up"));
    CHECK(Optimized(optimizer) == WithFlags({"-O"}));
    CHECK(!optimizer.Run(nullptr, 5, &output) && optimizer.Said("spirv is a null pointer"));
    CHECK(!optimizer.Run(lighting.data(), lighting.size(), nullptr) && optimizer.Said("output is a null pointer"));
    Optimized(optimizer.RegisterPass(shoal::CreateSetSpecConstantDefaultValuePass({{99, "1"}})));
    CHECK(optimizer.Said("warning: the module has no constant 99"));
    optimizer.RegisterPass(shoal::PassToken("--graphics-robust-access"));
    CHECK(!optimizer.Run(lighting.data(), lighting.size(), &output) && optimizer.Said("--graphics-robust-access"));
    CHECK(!shoal::Optimizer(SPV_ENV_VULKAN_1_0).Run(lighting.data(), 3, &output));
}

void AConsumerMayThrow() {
    shoal::Optimizer optimizer(SPV_ENV_VULKAN_1_0);
    optimizer.SetMessageConsumer([](spv_message_level_t level, const char*, const spv_position_t&, const char*) { throw level; });
    Words output;
    try {
        optimizer.Run(lighting.data(), 3, &output);
        CHECK(!"it threw");
    } catch (spv_message_level_t level) {
        CHECK(level == SPV_MSG_ERROR);
    }
}

}  // namespace

int main() {
    size_t bytes;
    uint32_t* words = read_words("examples/shaders/lighting.frag.spv", &bytes);
    lighting.assign(words, words + bytes / 4);
    free(words);

    OnlyWhatIsRegisteredIsDone();
    OptionsCanBeSetAndCleared();
    TheEnvironmentLimitsTheVersion();
    MessagesReachTheConsumer();
    AConsumerMayThrow();
}
