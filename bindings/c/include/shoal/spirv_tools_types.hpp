// The three types of SPIRV-Tools that appear in an optimiser's interface. They come from its header
// where that is found, so that both libraries work in one file; its library is never needed.
// Define SHOAL_NO_SPIRV_TOOLS to leave its header out.

#ifndef SHOAL_SPIRV_TOOLS_TYPES_HPP
#define SHOAL_SPIRV_TOOLS_TYPES_HPP

#include <stddef.h>

#if !defined(SHOAL_NO_SPIRV_TOOLS) && defined(__has_include)
#if __has_include(<spirv-tools/libspirv.h>)
#include <spirv-tools/libspirv.h>
#endif
#endif

#ifndef INCLUDE_SPIRV_TOOLS_LIBSPIRV_H_

enum spv_target_env {
    SPV_ENV_UNIVERSAL_1_0, SPV_ENV_VULKAN_1_0, SPV_ENV_UNIVERSAL_1_1, SPV_ENV_OPENCL_2_1, SPV_ENV_OPENCL_2_2,
    SPV_ENV_OPENGL_4_0, SPV_ENV_OPENGL_4_1, SPV_ENV_OPENGL_4_2, SPV_ENV_OPENGL_4_3, SPV_ENV_OPENGL_4_5,
    SPV_ENV_UNIVERSAL_1_2, SPV_ENV_OPENCL_1_2, SPV_ENV_OPENCL_EMBEDDED_1_2, SPV_ENV_OPENCL_2_0,
    SPV_ENV_OPENCL_EMBEDDED_2_0, SPV_ENV_OPENCL_EMBEDDED_2_1, SPV_ENV_OPENCL_EMBEDDED_2_2,
    SPV_ENV_UNIVERSAL_1_3, SPV_ENV_VULKAN_1_1, SPV_ENV_WEBGPU_0, SPV_ENV_UNIVERSAL_1_4,
    SPV_ENV_VULKAN_1_1_SPIRV_1_4, SPV_ENV_UNIVERSAL_1_5, SPV_ENV_VULKAN_1_2, SPV_ENV_UNIVERSAL_1_6,
    SPV_ENV_VULKAN_1_3, SPV_ENV_VULKAN_1_4, SPV_ENV_MAX
};

enum spv_message_level_t {
    SPV_MSG_FATAL, SPV_MSG_INTERNAL_ERROR, SPV_MSG_ERROR, SPV_MSG_WARNING, SPV_MSG_INFO, SPV_MSG_DEBUG
};

struct spv_position_t {
    size_t line, column, index;
};

#endif

namespace shoal {
namespace detail {

// As --target-env takes it. It goes by number, since older headers lack the last enumerators.
inline const char* EnvironmentName(spv_target_env environment) {
    static const char* const names[] = {
        "spv1.0", "vulkan1.0", "spv1.1", "opencl2.1", "opencl2.2",
        "opengl4.0", "opengl4.1", "opengl4.2", "opengl4.3", "opengl4.5",
        "spv1.2", "opencl1.2", "opencl1.2embedded", "opencl2.0",
        "opencl2.0embedded", "opencl2.1embedded", "opencl2.2embedded",
        "spv1.3", "vulkan1.1", "webgpu0", "spv1.4",
        "vulkan1.1spv1.4", "spv1.5", "vulkan1.2", "spv1.6",
        "vulkan1.3", "vulkan1.4"};
    const size_t index = static_cast<size_t>(environment);
    return index < sizeof names / sizeof *names ? names[index] : "unknown";
}

}  // namespace detail
}  // namespace shoal

#endif
