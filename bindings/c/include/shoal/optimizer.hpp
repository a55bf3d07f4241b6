// Shoal in the shape of SPIRV-Tools' optimiser: include this for "spirv-tools/optimizer.hpp", and write
// shoal:: for spvtools::. It needs C++11, and neither exceptions nor RTTI.

#ifndef SHOAL_OPTIMIZER_HPP
#define SHOAL_OPTIMIZER_HPP

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "../shoal.h"
#include "options.hpp"
#include "passes.hpp"
#include "spirv_tools_types.hpp"

namespace shoal {

// The source is empty and the position zero, since a message names its own place.
using MessageConsumer =
    std::function<void(spv_message_level_t level, const char* source, const spv_position_t& position, const char* message)>;

// It collects spirv-opt's flags. Making one for each module is cheap, and threads may share Run.
class Optimizer {
public:
    using PassToken = shoal::PassToken;

    explicit Optimizer(spv_target_env environment) : environment_(environment) {}

    void SetTargetEnv(spv_target_env environment) { environment_ = environment; }
    void SetMessageConsumer(MessageConsumer consumer) { consumer_ = std::move(consumer); }
    const MessageConsumer& consumer() const { return consumer_; }

    Optimizer& SetValidateAfterAll(bool validate) {
        validates_after_all_ = validate;
        return *this;
    }

    // If Shoal refuses the pass, Run fails and names it.
    Optimizer& RegisterPass(PassToken&& pass) { return Add(pass.flag, pass.preserves_interface); }

    Optimizer& RegisterPerformancePasses(bool preserve_interface = false) { return Add("-O", preserve_interface); }
    Optimizer& RegisterSizePasses(bool preserve_interface = false) { return Add("-Os", preserve_interface); }

    Optimizer& RegisterLegalizationPasses(bool preserve_interface = false) {
        return Add("--legalize-hlsl", preserve_interface);
    }

    // A flag's value goes behind a `=`.
    bool RegisterPassFromFlag(const std::string& flag, bool preserve_interface = false) {
        if (!Open({flag.c_str()})) return false;
        Add(flag, preserve_interface);
        return true;
    }

    // It stops at the first flag that is refused, and keeps those before it.
    bool RegisterPassesFromFlags(const std::vector<std::string>& flags, bool preserve_interface = false) {
        return std::all_of(flags.begin(), flags.end(),
                           [&](const std::string& flag) { return RegisterPassFromFlag(flag, preserve_interface); });
    }

    // The size is in words. `optimized` may hold the input, and stays as it was after a failure.
    bool Run(const uint32_t* words, size_t size, std::vector<uint32_t>* optimized,
             const OptimizerOptions& options = OptimizerOptions()) const {
        if (!optimized) return Fail(SHOAL_ERROR_USAGE, "the vector for the output is a null pointer");
        if (size > SIZE_MAX / sizeof *words) return Fail(SHOAL_ERROR_USAGE, "the module's size is impossible");

        std::vector<std::string> settings = options.flags();
        settings.push_back(std::string("--target-env=") + detail::EnvironmentName(environment_));
        if (validates_after_all_) settings.push_back("--validate-after-all");
        std::vector<const char*> flags;
        for (const std::string& flag : settings) flags.push_back(flag.c_str());
        for (const std::string& flag : passes_) flags.push_back(flag.c_str());
        const Handle handle = Open(flags);
        if (!handle) return false;

        const shoal_module module = {words, size * sizeof *words, nullptr, nullptr, 0};
        shoal_result* unowned = nullptr;
        const shoal_status status = shoal_run(handle.get(), &module, &unowned);
        const Result result(unowned, shoal_free_result);
        if (status != SHOAL_OK) return Fail(status, shoal_last_error());

        const uint32_t* code = static_cast<const uint32_t*>(result->code);
        optimized->assign(code, code + result->size / sizeof *code);
        if (*result->message) Tell(SPV_MSG_WARNING, result->message);
        return true;
    }

    bool Run(const uint32_t* words, size_t size, std::vector<uint32_t>* optimized,
             const ValidatorOptions& validator_options, bool skip_validation) const {
        OptimizerOptions options;
        options.set_validator_options(validator_options);
        options.set_run_validator(!skip_validation);
        return Run(words, size, optimized, options);
    }

private:
    using Handle = std::unique_ptr<shoal_handle, void (*)(shoal_handle*)>;
    using Result = std::unique_ptr<shoal_result, void (*)(shoal_result*)>;

    Optimizer& Add(const std::string& flag, bool preserve_interface) {
        if (preserve_interface) passes_.push_back("--preserve-interface");
        passes_.push_back(flag);
        return *this;
    }

    Handle Open(const std::vector<const char*>& flags) const {
        shoal_handle* unowned = nullptr;
        shoal_status status = shoal_create_optimizer(&unowned);
        Handle handle(unowned, shoal_destroy);
        if (status == SHOAL_OK) status = shoal_add_flags(handle.get(), flags.data(), flags.size());
        if (status != SHOAL_OK) {
            handle.reset();
            Fail(status, shoal_last_error());
        }
        return handle;
    }

    // It takes a copy, as the consumer may call the library and so replace its last error.
    bool Fail(shoal_status status, const std::string& message) const {
        Tell(status == SHOAL_ERROR_INTERNAL ? SPV_MSG_INTERNAL_ERROR : SPV_MSG_ERROR, message.c_str());
        return false;
    }

    // Not through the library's callback, which a consumer's exception must not cross.
    void Tell(spv_message_level_t level, const char* message) const {
        if (consumer_) consumer_(level, "", spv_position_t(), message);
    }

    spv_target_env environment_;
    MessageConsumer consumer_;
    std::vector<std::string> passes_;
    bool validates_after_all_ = false;
};

}  // namespace shoal

#endif
