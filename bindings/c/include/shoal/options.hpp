// The options of shoal::Optimizer::Run. Each stands for the flag of spirv-opt that it is named after.

#ifndef SHOAL_OPTIONS_HPP
#define SHOAL_OPTIONS_HPP

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace shoal {
namespace detail {

class Switches {
public:
    void Set(const char* flag, bool on) {
        flags_.erase(std::remove(flags_.begin(), flags_.end(), flag), flags_.end());
        if (on) flags_.push_back(flag);
    }

    const std::vector<std::string>& flags() const { return flags_; }

private:
    std::vector<std::string> flags_;
};

}  // namespace detail

class ValidatorOptions {
public:
    void SetBeforeHlslLegalization(bool on) { switches_.Set("--before-hlsl-legalization", on); }
    void SetRelaxBlockLayout(bool on) { switches_.Set("--relax-block-layout", on); }
    void SetRelaxLogicalPointer(bool on) { switches_.Set("--relax-logical-pointer", on); }
    void SetRelaxStructStore(bool on) { switches_.Set("--relax-struct-store", on); }
    void SetScalarBlockLayout(bool on) { switches_.Set("--scalar-block-layout", on); }
    void SetSkipBlockLayout(bool on) { switches_.Set("--skip-block-layout", on); }
    void SetUniformBufferStandardLayout(bool on) { switches_.Set("--uniform-buffer-standard-layout", on); }
    void SetWorkgroupScalarBlockLayout(bool on) { switches_.Set("--workgroup-scalar-block-layout", on); }

    const std::vector<std::string>& flags() const { return switches_.flags(); }

private:
    detail::Switches switches_;
};

class OptimizerOptions {
public:
    void set_run_validator(bool run) { switches_.Set("--skip-validation", !run); }
    void set_preserve_bindings(bool on) { switches_.Set("--preserve-bindings", on); }
    void set_preserve_spec_constants(bool on) { switches_.Set("--preserve-spec-constants", on); }
    void set_validator_options(const ValidatorOptions& options) { validator_ = options; }
    void set_max_id_bound(uint32_t bound) { id_bound_ = "--max-id-bound=" + std::to_string(bound); }

    std::vector<std::string> flags() const {
        std::vector<std::string> all = switches_.flags();
        all.insert(all.end(), validator_.flags().begin(), validator_.flags().end());
        if (!id_bound_.empty()) all.push_back(id_bound_);
        return all;
    }

private:
    detail::Switches switches_;
    ValidatorOptions validator_;
    std::string id_bound_;
};

}  // namespace shoal

#endif
