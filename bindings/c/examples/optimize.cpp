// Optimises a module with spirv-opt's flags, as a caller of spvtools::Optimizer would.

#include <cstring>
#include <fstream>
#include <iostream>
#include <shoal/optimizer.hpp>
#include <sstream>

int main(int count, char** arguments) {
    if (count < 3) {
        std::cerr << "usage: optimize IN.spv OUT.spv [FLAG...]\n";
        return 2;
    }
    std::ostringstream content;
    content << std::ifstream(arguments[1], std::ios::binary).rdbuf();
    const std::string bytes = content.str();
    if (bytes.empty() || bytes.size() % sizeof(uint32_t) != 0) {
        std::cerr << "cannot read a module from " << arguments[1] << "\n";
        return 1;
    }
    std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
    std::memcpy(words.data(), bytes.data(), bytes.size());

    shoal::Optimizer optimizer(SPV_ENV_VULKAN_1_3);
    optimizer.SetMessageConsumer([](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
        std::cerr << message << "\n";
    });
    optimizer.RegisterPerformancePasses();
    if (!optimizer.RegisterPassesFromFlags(std::vector<std::string>(arguments + 3, arguments + count))) return 2;
    if (!optimizer.Run(words.data(), words.size(), &words)) return 1;

    std::ofstream output(arguments[2], std::ios::binary);
    output.write(reinterpret_cast<const char*>(words.data()), static_cast<std::streamsize>(words.size() * sizeof words[0]));
    if (!output.flush()) {
        std::cerr << "cannot write " << arguments[2] << "\n";
        return 1;
    }
}
