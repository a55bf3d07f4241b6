// Times shoal::Optimizer against spvtools::Optimizer as a compiler calls them: one module at a time,
// with a new optimiser for each. docs/c.md says how to build it.

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <shoal/optimizer.hpp>
#include <spirv-tools/optimizer.hpp>

namespace {

namespace fs = std::filesystem;
using Words = std::vector<uint32_t>;

constexpr int kTurns = 3;

template <class Optimizer, class Options, bool kValidates>
bool Optimize(const Words& module) {
    Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
    optimizer.SetMessageConsumer([](spv_message_level_t, const char*, const spv_position_t&, const char*) {});
    optimizer.RegisterPerformancePasses();
    Options options;
    options.set_run_validator(kValidates);
    Words output;
    return optimizer.Run(module.data(), module.size(), &output, options);
}

struct Contender {
    const char* name;
    bool (*optimize)(const Words&);
    // CPU time by module, one for each turn in which it succeeded.
    std::vector<std::vector<double>> microseconds = {};

    // Through all modules, so that none is timed twice in a row with warm caches.
    void TakeTurn(const std::vector<Words>& modules) {
        microseconds.resize(modules.size());
        for (size_t index = 0; index < modules.size(); index++) {
            const std::clock_t start = std::clock();
            const bool succeeded = optimize(modules[index]);
            const double taken = static_cast<double>(std::clock() - start) * 1e6 / CLOCKS_PER_SEC;
            if (succeeded) microseconds[index].push_back(taken);
        }
    }
};

double Quantile(std::vector<double> values, double share) {
    std::sort(values.begin(), values.end());
    return values[static_cast<size_t>(share * static_cast<double>(values.size()))];
}

void Compare(const Contender& peer, const Contender& shoal) {
    std::vector<double> theirs, ours, ratios;
    for (size_t index = 0; index < peer.microseconds.size(); index++) {
        if (peer.microseconds[index].empty() || shoal.microseconds[index].empty()) continue;
        theirs.push_back(Quantile(peer.microseconds[index], 0.5));
        ours.push_back(Quantile(shoal.microseconds[index], 0.5));
        ratios.push_back(theirs.back() / ours.back());
    }
    std::printf("%s: both take %zu of %zu modules\n", peer.name, ratios.size(), peer.microseconds.size());
    if (ratios.empty()) return;
    const auto seconds = [](const std::vector<double>& times) { return std::reduce(times.begin(), times.end()) / 1e6; };
    std::printf("  median time    %.0f us, Shoal %.0f us\n", Quantile(theirs, 0.5), Quantile(ours, 0.5));
    std::printf("  times as fast  %.1f at the median, %.1f to %.1f for the middle 80%% of modules\n",
                Quantile(ratios, 0.5), Quantile(ratios, 0.1), Quantile(ratios, 0.9));
    std::printf("  all together   %.3f s, Shoal %.3f s, %.1f times as fast\n", seconds(theirs), seconds(ours),
                seconds(theirs) / seconds(ours));
}

std::vector<Words> ReadModules(const fs::path& folder) {
    std::vector<fs::path> paths(fs::recursive_directory_iterator(folder), {});
    std::sort(paths.begin(), paths.end());
    std::vector<Words> modules;
    for (const fs::path& path : paths) {
        if (path.extension() != ".spv") continue;
        Words& words = modules.emplace_back(fs::file_size(path) / sizeof(uint32_t));
        std::ifstream(path, std::ios::binary)
            .read(reinterpret_cast<char*>(words.data()), static_cast<std::streamsize>(words.size() * sizeof words[0]));
    }
    return modules;
}

}  // namespace

int main(int count, char** arguments) {
    if (count != 2 || !fs::is_directory(arguments[1])) {
        std::fputs("usage: benchmark FOLDER_OF_SPV_FILES\n", stderr);
        return 2;
    }
    const std::vector<Words> modules = ReadModules(arguments[1]);
    Contender shoal = {"Shoal", Optimize<shoal::Optimizer, shoal::OptimizerOptions, true>};
    Contender peers[] = {
        {"spvtools::Optimizer without its validator", Optimize<spvtools::Optimizer, spvtools::OptimizerOptions, false>},
        {"spvtools::Optimizer with it, its default", Optimize<spvtools::Optimizer, spvtools::OptimizerOptions, true>},
    };
    for (int turn = 0; turn < kTurns; turn++) {
        shoal.TakeTurn(modules);
        for (Contender& peer : peers) peer.TakeTurn(modules);
    }
    std::printf("Shoal %s; %s\n", shoal_version(), spvSoftwareVersionDetailsString());
    for (const Contender& peer : peers) Compare(peer, shoal);
}
